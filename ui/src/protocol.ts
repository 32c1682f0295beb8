export type * from "../../src-tauri/crates/link/protocol.ts";
export type * from "./backend.ts";
