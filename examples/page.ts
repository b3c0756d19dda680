export function print(line: string): void {
  document.body.appendChild(document.createElement("p")).textContent = line;
}

/** `npm run examples` keeps a copy of each model's files. */
export async function fetchModelFile(repository: string, name: string): Promise<Blob> {
  const response = await fetch(`/models/${repository}/${name}`);
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return response.blob();
}
