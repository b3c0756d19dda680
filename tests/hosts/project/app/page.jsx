import { TilemulError } from "tilemul";
import Client from "./client.jsx";

export default function Page() {
  return <Client title={new TilemulError("UNAVAILABLE", "").name} />;
}
