// Asking the app for something, and telling the user how it went.

import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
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
