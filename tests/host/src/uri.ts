// As much of `vscode.Uri` as notebooks need.

export class Uri {
  readonly scheme: string;
  readonly authority: string;
  readonly path: string;

  constructor(scheme: string, authority: string, path: string) {
    [this.scheme, this.authority, this.path] = [scheme, authority, path];
  }

  static parse(text: string): Uri {
    const { protocol, host, pathname } = new URL(text);
    return new Uri(protocol.slice(0, -1), host, decodeURIComponent(pathname));
  }

  static file(path: string): Uri {
    return new Uri("file", "", path);
  }

  get fsPath(): string {
    return this.path;
  }

  with({ path }: { path: string }): Uri {
    return new Uri(this.scheme, this.authority, path);
  }

  toString(): string {
    const host = this.path.startsWith("/") ? `//${this.authority}` : "";
    return `${this.scheme}:${host}${this.path.split("/").map(encodeURIComponent).join("/")}`;
  }
}
