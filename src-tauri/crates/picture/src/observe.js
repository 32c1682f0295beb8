// Runs before the page's own scripts, and tells our server what became of the page.
(() => {
  const [blocked, missing, errors] = [new Set(), new Set(), new Set()];
  const report = `${location.href}.observed`;
  addEventListener("securitypolicyviolation", (event) => blocked.add(event.blockedURI));
  addEventListener("unhandledrejection", (event) => errors.add(String(event.reason)));
  const onError = ({ message, target }) => {
    const url = String(target.src ?? target.href);
    if (message) errors.add(message);
    else if (url.startsWith(location.href)) missing.add(url.slice(location.href.length));
  };
  addEventListener("error", onError, true);
  const tell = () => {
    const few = (all) => [...all].slice(0, 20).map((text) => text.slice(0, 200));
    const { scrollWidth: width, scrollHeight: height } = document.scrollingElement;
    const text = document.body.innerText.slice(0, 100000).toWellFormed();
    const seen = { blocked: few(blocked), missing: few(missing), errors: few(errors) };
    fetch(report, { method: "POST", body: JSON.stringify({ ...seen, text, width, height }) });
  };
  addEventListener("load", () => setTimeout(tell, 3000));
})();
