//! The little of HTTP that a proxy must read.

#[derive(Debug, PartialEq)]
pub struct Url<'a> {
    /// `user:password`, as written.
    pub login: Option<&'a str>,
    pub host: String,
    pub port: u16,
    pub path: &'a str,
}

impl<'a> Url<'a> {
    /// Also reads a bare `host:port`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (usual_port, rest) = match text.split_once("://") {
            Some(("https", rest)) => (443, rest),
            Some(("http", rest)) => (80, rest),
            Some(_) => return None,
            None => (80, text),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, place) = match authority.rsplit_once('@') {
            Some((login, place)) => (Some(login), place),
            None => (None, authority),
        };
        let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (place, usual_port),
        };
        let host = host.trim_matches(['[', ']']).to_lowercase();
        let path = if path.is_empty() { "/" } else { path };
        (!host.is_empty()).then_some(Self { login, host, port, path })
    }
}

/// A request, up to its blank line.
pub struct RequestHead<'a> {
    method: &'a str,
    pub target: &'a str,
    pub url: Url<'a>,
    headers: &'a str,
}

impl<'a> RequestHead<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (first, headers) = text.split_once("\r\n")?;
        let mut words = first.split(' ');
        let (method, target) = (words.next()?, words.next()?);
        Some(Self { method, target, url: Url::parse(target)?, headers })
    }

    pub fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// As we send it on. The connection then ends, since the next request may be for another host.
    pub fn rewritten(&self, target: &str, more_headers: &str) -> String {
        let is_kept = |line: &&str| {
            let line = line.to_lowercase();
            !(line.is_empty() || line.starts_with("proxy-") || line.starts_with("connection:"))
        };
        let headers = self.headers.lines().filter(is_kept).flat_map(|line| [line, "\r\n"]);
        let close = if self.is_tunnel() { "" } else { "Connection: close\r\n" };
        let (method, headers) = (self.method, String::from_iter(headers));
        format!("{method} {target} HTTP/1.1\r\n{headers}{more_headers}{close}\r\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_a_client_would_dial_it() {
        let read = |text| Url::parse(text).map(|it| (it.login, it.host, it.port, it.path));
        assert_eq!(
            read("https://me:p@ss@Mirror/a@b"),
            Some((Some("me:p@ss"), "mirror".into(), 443, "/a@b"))
        );
        assert_eq!(read("[::1]:8080"), Some((None, "::1".into(), 8080, "/")));
        assert_eq!(read("http://[::1]"), Some((None, "::1".into(), 80, "/")));
        assert_eq!([read("file:///a"), read("/a"), read("a:b")], [None, None, None]);
    }
}
