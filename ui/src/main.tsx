import { render } from "preact";
import { Frame } from "./views/frame.tsx";

// The browser's own menu (Back, Reload) has no place here, but Copy and Paste do.
document.addEventListener("contextmenu", (event) => {
  const hasText = event.target instanceof HTMLInputElement || !getSelection()?.isCollapsed;
  if (!hasText) event.preventDefault();
});

render(<Frame />, document.body);
