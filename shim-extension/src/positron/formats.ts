// What the formats of one output, by MIME type, make of it.

export type Formats = Record<string, unknown>;

/** In the order in which Positron hands over the formats of one display. */
export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/svg+xml"];
const CHART_OR_WIDGET = /^application\/vnd\.(plotly\.|vega|jupyter\.widget-view)/;
const STAND_IN = /^$|^<.*>$|^.*\(\.\.\.\)$| object at 0x/;

export function hasImage(formats: Formats): boolean {
  return IMAGE_TYPES.some((type) => typeof formats[type] === "string");
}

/** Its plain text falls short of what a person is shown. The app's `Display::is_rich` agrees. */
export function isRich(formats: Formats): boolean {
  if (isChartOrWidget(formats) || "text/markdown" in formats) return true;
  const hasMore = ["text/html", "text/latex", "application/json"].some((type) => type in formats);
  return hasMore && STAND_IN.test(String(formats["text/plain"] ?? "").trim());
}

/** Ark gives a placeholder as HTML whenever the last value is a data frame, printed or not. */
export function isRichValue(formats: Formats): boolean {
  return "text/plain" in formats && !hasImage(formats) && isRich(formats);
}

/** Positron puts Markdown there, and a whole page if it looks like a document or a table. */
export function goesToViewer(formats: Formats): boolean {
  if (Object.keys(formats).some((type) => type.startsWith("application/"))) return false;
  const html = String(formats["text/html"] ?? "");
  const isWholePage = ["<script", "<html", "<body", "<iframe"].some((tag) => html.includes(tag));
  return (
    "text/markdown" in formats ||
    html.includes("<!DOCTYPE") ||
    (isWholePage && html.includes("<table"))
  );
}

function isChartOrWidget(formats: Formats): boolean {
  return Object.keys(formats).some((type) => CHART_OR_WIDGET.test(type));
}
