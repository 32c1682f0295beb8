// The sidebar, and all that shows above every view.

import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { watch } from "../backend.ts";
import { Button, Buttons, Icon, prose, Send, Text, type Tone } from "../controls.tsx";
import type { Notice, Snapshot, Status, View } from "../protocol.ts";
import { ShowToast, type Toast } from "../requests.ts";
import { Activity } from "./activity.tsx";
import { Approvals } from "./approvals.tsx";
import { Diagnostics } from "./diagnostics.tsx";
import { Sessions } from "./sessions.tsx";
import { Settings } from "./settings.tsx";
import { Setup } from "./setup.tsx";
import { Tasks } from "./tasks.tsx";

const TOAST_MS = 8000;

const VIEWS = [
  { id: "setup", name: "Set Up", Page: Setup },
  { id: "sessions", name: "Sessions", Page: Sessions },
  { id: "activity", name: "Activity", Page: Activity },
  { id: "settings", name: "Settings", Page: Settings },
  { id: "diagnostics", name: "Diagnostics", Page: Diagnostics },
  { id: "tasks", name: "Tasks", Page: Tasks },
] as const;

const STATUS_TONES: Record<Status, Tone> = {
  stopped: "plain",
  waiting_for_positron: "active",
  connected: "good",
  running_code: "good",
  needs_attention: "warning",
};

export function Frame() {
  const [snapshot, setSnapshot] = useState<Snapshot>();
  const [activityVersion, setActivityVersion] = useState(0);
  const [toast, setToast] = useState<Toast>();
  const { view, visit, show } = useView(snapshot);
  const main = useRef<HTMLElement>(null);
  const scrollToTop = () => main.current?.scrollTo(0, 0);
  useEffect(() => void watch(setSnapshot, () => setActivityVersion((last) => last + 1)), []);
  useLayoutEffect(scrollToTop, [visit]);
  if (!snapshot) return null;

  // The approval cards and the checklist say all that these notices do.
  const notices = snapshot.notices.filter(
    ({ kind }) =>
      !["approval_needed", "release_needed", "first_run"].includes(kind) &&
      !(kind === "task_waiting" && view === "tasks"),
  );
  const hasTasks = snapshot.settings.worker_agent || snapshot.tasks.length || view === "tasks";
  return (
    <ShowToast.Provider value={setToast}>
      <aside>
        <nav aria-label="Views">
          {VIEWS.filter(({ id }) => id !== "tasks" || hasTasks).map(({ id, name }) => (
            <Button aria-current={id === view ? "page" : undefined} onClick={() => show(id)}>
              <Icon name={id} />
              {name}
            </Button>
          ))}
        </nav>
        <Server {...snapshot} />
      </aside>
      <main ref={main} aria-label={VIEWS.find(({ id }) => id === view)?.name}>
        <Approvals pending={snapshot.pending} releases={snapshot.releases} onFirst={scrollToTop} />
        <div class="notices" aria-live="polite">
          {notices.map(noticeCard)}
        </div>
        <div class="view">
          {VIEWS.map(({ id, Page }) => (
            <Page {...{ snapshot, activityVersion }} visit={id === view ? visit : 0} />
          ))}
        </div>
      </main>
      <div class="toasts" role="status">
        {toast && <ToastCard toast={toast} close={() => setToast(undefined)} />}
      </div>
    </ShowToast.Provider>
  );
}

/** The view that was last asked for: by a click, by its shortcut or by the app. */
function useView(snapshot?: Snapshot) {
  const [shown, show] = useReducer(({ visit }, view: View) => ({ view, visit: visit + 1 }), {
    view: "setup" as View,
    visit: 1,
  });
  const request = snapshot?.window_request;
  useLayoutEffect(() => void (request && show(request.view)), [request?.serial]);
  useEffect(() => {
    document.onkeydown = (event) => {
      const view = VIEWS[Number(event.key) - 1];
      if (!view || !(event.ctrlKey || event.metaKey) || event.altKey) return;
      event.preventDefault();
      show(view.id);
    };
  }, []);
  return { ...shown, show };
}

const Server = ({ status, summary, endpoint, listen_error, version }: Snapshot) => (
  <section class="server" aria-label="Server">
    <p class="summary" role="status">
      <span class={`dot ${STATUS_TONES[status]}`} />
      <span>{summary}</span>
    </p>
    {endpoint && <p class="endpoint muted">{endpoint}</p>}
    <Buttons>
      <Send command={{ command: endpoint ? "stop" : "start" }}>{endpoint ? "Stop" : "Start"}</Send>
      {/* With the port taken, the tools still answer over stdio. */}
      {listen_error && <Send command={{ command: "stop" }}>Stop</Send>}
      {endpoint && <Send command={{ command: "copy_endpoint" }}>Copy Endpoint</Send>}
    </Buttons>
    <p class="version muted">Version {version}</p>
  </section>
);

const noticeCard = ({ id, title, body, buttons }: Notice) => (
  <section key={id} class="card notice" aria-label={title}>
    <Text title={title} hint={prose(body)} />
    <Send
      class="close"
      aria-label={`Dismiss: ${title}`}
      command={{ command: "dismiss_notice", id }}
    >
      <Icon name="cross" />
    </Send>
    {buttons.length > 0 && (
      <Buttons>
        {buttons.map(({ label, command }) => (
          <Send command={command}>{label}</Send>
        ))}
      </Buttons>
    )}
  </section>
);

/** A failure or a long message stays until it is closed. */
function ToastCard({ toast, close }: { toast: Toast; close: () => void }) {
  useEffect(() => {
    const timer = toast.failed || toast.text.length >= 200 ? 0 : setTimeout(close, TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div class={toast.failed ? "toast failed" : "toast"}>
      <p>{prose(toast.text)}</p>
      <Button class="close" aria-label="Close message" onClick={close}>
        <Icon name="cross" />
      </Button>
    </div>
  );
}
