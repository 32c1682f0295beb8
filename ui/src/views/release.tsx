import { useEffect, useState } from "preact/hooks";
import { heldOutput } from "../backend.ts";
import { Buttons, CodeBlock, prose, Send, Text } from "../controls.tsx";
import { messageOf } from "../format.ts";
import type { HeldOutput, PendingRelease } from "../protocol.ts";

type Props = { request: PendingRelease; unavailable: boolean };

/** Private output, whole: the buttons come after its last line. */
export function Release({ request: { id, client, tool, place }, unavailable }: Props) {
  const [output, setOutput] = useState<HeldOutput>();
  const [problem, setProblem] = useState<string>();
  useEffect(() => void heldOutput(id).then(setOutput, (it) => setProblem(messageOf(it))), [id]);
  const title = ["Release this output to ", <bdi>{client}</bdi>, "?"];
  const hint = `From ${tool}${place ? ` in ${place}` : ""}. Release sends all that is shown here.`;
  return (
    <section class="card approval release" aria-label={`Output for ${client}`}>
      <Text title={title} hint={hint} />
      {problem && <p class="problem">{prose(problem)}</p>}
      {output && <Output {...output} />}
      <Buttons>
        <Send command={{ command: "answer", id, decision: "deny" }}>Withhold</Send>
        <Send
          command={{ command: "answer", id, decision: "allow" }}
          unavailable={unavailable || !output}
          class="primary"
        >
          Release
        </Send>
      </Buttons>
    </section>
  );
}

const Output = ({ code, parts, images, rest }: HeldOutput) => (
  <>
    {code && (
      <details>
        <summary class="muted">The code that ran</summary>
        <CodeBlock label="The code that ran" code={code} />
      </details>
    )}
    {parts.map(({ name, text }) => (
      <div>
        <p class="muted">{name}</p>
        <CodeBlock label={name} code={text} />
      </div>
    ))}
    {images.map(({ mime_type, data }, index) => (
      <img alt={`Plot ${index + 1}`} src={`data:${mime_type};base64,${data}`} />
    ))}
    <p class="muted rest">With it: {rest}</p>
  </>
);
