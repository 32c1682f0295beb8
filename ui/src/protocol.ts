export type * from "../../src-tauri/crates/link/protocol.ts";
export type * from "./generated.ts";
