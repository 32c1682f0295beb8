// Positron's failures have no codes. They are told apart here, and nowhere else, by their shape.
// A kernel's error quotes the code that was sent, so its text must never decide anything.

import { stripVTControlCharacters } from "node:util";

import type { CodeError } from "../protocol.ts";
import { messageOf, Refusal, textField } from "../refusal.ts";
import { cutMiddle } from "../text.ts";

const MAX_ERROR_CHARACTERS = 100_000;
const FRAME_HEADING = /^(Cell In ?\[\d*\], line \d+|File .+:\d+)/;

/** The kernel itself answered an evaluation or a variables request with an error. */
export function isFromKernel(error: unknown): boolean {
  return /^RPC Error/.test(textField(error, "name") ?? "") && !isGivenUp(error);
}

/** Positron stopped waiting for the kernel, which may still be working. */
export function isGivenUp(error: unknown): boolean {
  return /^RPC (timed out|request completed, but)/.test(messageOf(error));
}

/** Positron did not send the evaluation. */
export function isBusyRejection(error: unknown): boolean {
  return isFromPositron(error, /is busy/);
}

export function isVariablesViewHidden(error: unknown): boolean {
  return isFromPositron(error, /No variables provider/i);
}

export function isHistoryDisabled(error: unknown): boolean {
  return isFromPositron(error, /historyApiEnabled/);
}

export function isSessionGone(error: unknown): boolean {
  return isFromPositron(error, /No such session|no longer available|\bexited\b/i);
}

/** What Positron tells an observer at an interrupt or an exit. A kernel's error has frames. */
export function isObserverDropped(error: unknown): boolean {
  return textField(error, "name") === "Interrupted" && toCodeError(error).traceback.length === 0;
}

function isFromPositron(error: unknown, text: RegExp): boolean {
  return !isFromKernel(error) && !isGivenUp(error) && text.test(messageOf(error));
}

/** Without Ark's echo of the request and its own backtrace. */
export function kernelMessage(error: unknown): string {
  const message = messageOf(error)
    .replace(/^Failed to process positron\.\w+ request: /, "")
    .replace(/( \(request: \{|\n+In spans:).*$/s, "");
  return cutMiddle(message, MAX_ERROR_CHARACTERS);
}

export function toCodeError(error: unknown): CodeError {
  const stack = cutMiddle(textField(error, "stack") ?? "", MAX_ERROR_CHARACTERS);
  return withFirstFrame({
    name: cutMiddle(textField(error, "name") || "Error", MAX_ERROR_CHARACTERS),
    message: cutMiddle(messageOf(error), MAX_ERROR_CHARACTERS),
    traceback: stack ? stack.split("\n") : [],
  });
}

/** Positron's Python moves a traceback's first frame into the message. This moves it back. */
export function withFirstFrame(error: CodeError): CodeError {
  const lines = error.message.split("\n");
  const start = lines.findLastIndex((line) => FRAME_HEADING.test(stripVTControlCharacters(line)));
  if (start < 1) return error;
  const traceback = [...lines.slice(start), ...error.traceback];
  return { ...error, message: lines.slice(0, start).join("\n"), traceback };
}

export function sessionEnded(): Refusal {
  return new Refusal(
    "SESSION_ENDED",
    "The session ended or restarted, and its state is lost. The code may have run in part " +
      "and was not sent again. Ask the user to restart the session if it is gone.",
  );
}

export function sessionBusy(): Refusal {
  return new Refusal(
    "RUNTIME_NOT_IDLE",
    "The session is busy, so nothing was run. Try again when it is idle.",
  );
}
