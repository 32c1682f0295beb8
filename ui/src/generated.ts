// Generated from the Rust types by src-tauri/src/window_api.rs. Do not edit.

import type { ActivityEntry, Agent, Snapshot } from "./protocol.ts";

export type ActivityPage = { revision: number, 
/**
 * Of all the entries that are kept.
 */
ids: Array<string>, changed: Array<ActivityRow>, };

export type ActivityRow = { entry: ActivityEntry, has_plot: boolean, };

export type Check = { name: string, status: CheckStatus, detail: string, 
/**
 * Present for every warning and failure.
 */
fix: string | null, };

export type CheckStatus = "ok" | "warning" | "failed" | "skipped";

export type Diagnosis = { checks: Array<Check>, report: string, };

export type SetupGuide = { agents: Array<[Agent, string]>, codex_keys: string, };

export type Update = { "kind": "snapshot", snapshot: Snapshot, } | { "kind": "activity" };
