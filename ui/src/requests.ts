// Asking the app for something, and telling the user how it went.

import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";
import * as backend from "./backend.ts";
import { messageOf } from "./format.ts";
import type { Command } from "./protocol.ts";

export type Toast = { text: string; failed?: boolean };
export const ShowToast = createContext<(toast: Toast) => void>(() => {});

/** Each function shows a failure as a toast. `waiting` is true while this caller has a request out. */
export function useRequests() {
  const showToast = useContext(ShowToast);
  const [outstanding, setOutstanding] = useState(0);
  async function attempt<T>(request: Promise<T>, confirmation?: (result: T) => string) {
    setOutstanding((count) => count + 1);
    try {
      const result = await request;
      const text = confirmation?.(result);
      if (text) showToast({ text });
      return result;
    } catch (failure) {
      showToast({ text: messageOf(failure), failed: true });
    } finally {
      setOutstanding((count) => count - 1);
    }
  }
  return {
    waiting: outstanding > 0,
    attempt,
    send: (command: Command) => attempt(backend.send(command), (reply) => reply.message),
    copy: (text: string, confirmation: string) => attempt(backend.copy(text), () => confirmation),
  };
}

/** Asks again when `version` changes. Undefined until the first answer. */
export function useFetched<T>(fetch: () => Promise<T>, version: unknown): T | undefined {
  const [value, setValue] = useState<T>();
  const { attempt } = useRequests();
  useEffect(() => {
    let isCurrent = true;
    void attempt(fetch().then((answer) => isCurrent && setValue(answer)));
    return () => void (isCurrent = false);
  }, [version]);
  return value;
}

/** A yes rests this long after what it is about has moved, so a click cannot land on the unread. */
const SETTLE_MS = 700;

export function useIsSettled(shown: string): boolean {
  const [settled, setSettled] = useState<string>();
  useLayoutEffect(() => {
    const timer = setTimeout(() => setSettled(shown), SETTLE_MS);
    setSettled(undefined);
    return () => clearTimeout(timer);
  }, [shown]);
  return shown === settled;
}
