/** Keeps about `limit` UTF-16 units from the two ends, and says how much is gone between them. */
export function cutMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const headEnd = characterStart(text, Math.ceil(limit / 2));
  const tailStart = characterStart(text, text.length - Math.floor(limit / 2));
  const count = countCharacters(text.slice(headEnd, tailStart));
  return text.slice(0, headEnd) + cutMarker(count) + text.slice(tailStart);
}

/** The app reads this marker, and writes the same. */
export function cutMarker(characters: number): string {
  return `\n[... ${characters} characters left out ...]\n`;
}

/** `index`, or one less if it would split a surrogate pair. */
export function characterStart(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

/** As the app counts them: a surrogate pair is one. */
function countCharacters(text: string): number {
  const pairs = /[\ud800-\udbff][\udc00-\udfff]/g;
  let count = text.length;
  while (pairs.test(text)) count--;
  return count;
}
