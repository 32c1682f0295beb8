// Cuts R or Python code into pieces to colour. Together, the pieces are the code again.

export type Piece = { text: string; kind?: string };

const STRING = String.raw`"(?:\\[^]|[^"\\])*"?|'(?:\\[^]|[^'\\])*'?`;
const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const R_NAME = String.raw`\x60[^\x60]*\x60|[\p{L}.][\p{L}\p{N}._]*`;

const GRAMMARS: Record<string, ReturnType<typeof grammar> | undefined> = {
  r: grammar(
    String.raw`[rR]"(?<dashes>-*)[(\[\{][^]*?[)\]\}]\k<dashes>"|${STRING}`,
    R_NAME,
    `if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA NA_integer_
     NA_real_ NA_character_`,
  ),
  python: grammar(
    String.raw`[rRbBfFuU]{0,2}(?:"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${STRING})`,
    NAME,
    `and as assert async await break class continue def del elif else except finally for from
     global if import in is lambda nonlocal not or pass raise return try while with yield True
     False None`,
  ),
};

function grammar(string: string, name: string, keywords: string) {
  const number = String.raw`(?:0[xX][\da-fA-F]+|\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?[Lij]?`;
  const kinds = Object.entries({ comment: "#.*", string, number, name });
  const pattern = new RegExp(kinds.map(([kind, it]) => `(?<${kind}>${it})`).join("|"), "gu");
  return { pattern, keywords: new Set(keywords.split(/\s+/)) };
}

export function highlight(code: string, language: string | null): Piece[] {
  const { pattern, keywords } = GRAMMARS[language ?? ""] ?? {};
  if (!pattern || !keywords) return [{ text: code }];
  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: text, index, groups = {} } of code.matchAll(pattern)) {
    const word = keywords.has(text) ? "keyword" : code[index + text.length] === "(" && "call";
    const kind = ["comment", "string", "number"].find((it) => groups[it]) ?? word;
    if (!kind) continue;
    pieces.push({ text: code.slice(end, index) }, { text, kind });
    end = index + text.length;
  }
  return [...pieces, { text: code.slice(end) }].filter(({ text }) => text);
}
