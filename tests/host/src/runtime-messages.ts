// A kernel's message in Positron's words. It follows the supervisor's RuntimeMessageEmitter.ts.

import type { Json, Message } from "./jupyter.ts";

const TYPES: Record<string, string> = {
  comm_msg: "comm_data",
  display_data: "output",
  execute_input: "input",
  execute_result: "result",
  input_request: "prompt",
  status: "state",
  update_display_data: "update_output",
};

export function toRuntimeMessage({ type, header, parent, content }: Message): Json {
  const { ename, evalue, execution_state, transient, ...fields } = content;
  return {
    ...fields,
    ...(type === "error" && { name: ename, message: evalue }),
    type: TYPES[type] ?? type,
    parent_id: parent.msg_id,
    when: header.date,
    state: execution_state,
    output_id: transient?.display_id,
  };
}
