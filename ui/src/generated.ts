// Generated from the Rust types by src-tauri/src/window_api.rs. Do not edit.

import type { ActivityEntry, Agent, Image, Snapshot } from "./protocol.ts";

export type ActivityPage = { revision: number, 
/**
 * Of all the entries that are kept.
 */
ids: Array<string>, changed: Array<ActivityRow>, };

export type ActivityRow = { entry: ActivityEntry, has_plot: boolean, 
/**
 * Rises when there is news of it, such as its result.
 */
revision: number, };

export type Check = { name: string, status: CheckStatus, detail: string, 
/**
 * Present for every warning and failure.
 */
fix: string | null, };

export type CheckStatus = "ok" | "warning" | "failed" | "skipped";

export type Diagnosis = { checks: Array<Check>, report: string, };

export type FileChange = { file: string, summary: string, 
/**
 * Each starts with `+` or `-`.
 */
lines: Array<string>, };

export type Sent = { 
/**
 * Exactly as the agent got it.
 */
text: string, 
/**
 * The same, laid out for a person. Filled in only when it is asked for.
 */
outline: string, images: Array<Image>, 
/**
 * Sent too, but no longer kept.
 */
dropped_images: number, };

export type SetupGuide = { agents: Array<[Agent, string]>, codex_keys: string, };

export type SetupPreview = { changes: Array<FileChange>, remarks: Array<string>, };

export type Update = { "kind": "snapshot", snapshot: Snapshot, } | { "kind": "activity" };
