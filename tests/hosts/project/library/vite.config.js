const withoutOwnFiles = {
  name: "tilemul-without-own-files",
  enforce: "pre",
  transform: (code, id) => (id.includes("/tilemul/") ? code.replaceAll("new URL(", "new globalThis.URL(") : null),
};

export default {
  plugins: [withoutOwnFiles],
  build: { lib: { entry: "index.js", name: "library", fileName: "library", formats: ["umd"] } },
};
