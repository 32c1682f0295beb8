// What Set Up would change, to read before agreeing to it.

import { Button, Buttons, CodeBlock, prose, Text } from "../controls.tsx";
import type { SetupPreview } from "../protocol.ts";

type Props = SetupPreview & { waiting: boolean; apply(): unknown; cancel(): unknown };

export const Preview = ({ changes, remarks, waiting, apply, cancel }: Props) => (
  <section class="preview" aria-label="What will change">
    {changes.map(({ file, summary, lines }) => [
      <Text title={file} hint={prose(summary)} />,
      lines.length > 0 && <CodeBlock label={`Changes in ${file}`} code={lines.join("\n")} />,
    ])}
    {remarks.map((remark) => (
      <p>{prose(remark)}</p>
    ))}
    {changes.length === 0 && <p>All is in place, so there is nothing to change.</p>}
    <Buttons>
      <Button onClick={cancel}>{changes.length > 0 ? "Cancel" : "Close"}</Button>
      {changes.length > 0 && (
        <Button class="primary" onClick={apply} unavailable={waiting}>
          Make These Changes
        </Button>
      )}
    </Buttons>
  </section>
);
