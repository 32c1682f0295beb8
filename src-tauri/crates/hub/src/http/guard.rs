//! Who may call. Every request passes here before its body is read.

use axum::Extension;
use axum::extract::{self, Request};
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use os::Home;
use subtle::ConstantTimeEq;
use worker::Tasks;

use super::Peer;
use super::refusal::Refusal;
use crate::sockets::{self, Connection, Owner};
use crate::state::State;

const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

pub(super) async fn check(
    extract::State((home, state, tasks)): extract::State<(Home, State, Tasks)>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (require_same_user, require_token) =
        state.read(|now| (now.settings.require_same_user, now.settings.require_token));
    check_host_and_origin(request.headers())?;
    if require_same_user {
        check_owner(peer.owner, require_token)?;
    }
    check_not_a_worker(peer.connection, &tasks).await?;
    // A 401 here would send clients off to an OAuth sign-in that does not exist.
    if require_token && !request.uri().path().contains("/.well-known/") {
        // Read each time, so that a rotation holds at once, whoever made it.
        let token = os::unblock(move || setup::token::load_or_create(&home))
            .await
            .map_err(|error| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error.message))?;
        check_token(request.headers(), &token)?;
    }
    if peer.is_over_limit {
        let message = "Too many connections are open, so nothing ran. Close some and retry.";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    Ok(next.run(request).await)
}

fn check_host_and_origin(headers: &HeaderMap) -> Result<(), Refusal> {
    let Some(host) = only(headers, HOST).filter(|host| is_loopback(host)) else {
        return Err(forbidden("The Host header must be 127.0.0.1 or localhost."));
    };
    if !headers.contains_key(ORIGIN) {
        return Ok(());
    }
    // A client may name this very server as its origin. We serve no pages, so a browser that does
    // so (only browsers send Sec-Fetch-Site) got its page from another program on the same port.
    let origin_host = only(headers, ORIGIN).and_then(|origin| origin.strip_prefix("http://"));
    if origin_host == Some(host) && !headers.contains_key("sec-fetch-site") {
        return Ok(());
    }
    Err(forbidden("Web pages may not call this server, and the request has a foreign Origin."))
}

/// Any port will do, as a forwarded one has another number.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    };
    LOOPBACK_NAMES.iter().any(|loopback| loopback.eq_ignore_ascii_case(name))
}

fn check_owner(owner: Owner, require_token: bool) -> Result<(), Refusal> {
    match owner {
        Owner::TheUser => Ok(()),
        // There it means that the system's list is of no use, so the token has to do.
        Owner::Unknown if require_token && !cfg!(target_os = "linux") => Ok(()),
        Owner::Unknown => Err(forbidden(
            "This server answers only the account that runs it, and cannot tell whose connection \
             this is. Use `positron-codex setup --stdio`, or turn require_token on and \
             require_same_user off.",
        )),
        Owner::Another => Err(forbidden(
            "This positron-codex server belongs to another account. To reach your own, register \
             it with `positron-codex setup --stdio`.",
        )),
    }
}

/// A worker's agent needs the network, and may have inherited our address. A process can hide its
/// sockets, so while one runs we serve only callers that we can see and that are not its own.
async fn check_not_a_worker(connection: Connection, tasks: &Tasks) -> Result<(), Refusal> {
    let agents = tasks.agents();
    if agents.is_empty() {
        return Ok(());
    }
    let Some(caller) = sockets::client_process(connection).await else {
        return Err(forbidden(
            "While a worker runs, this server answers only programs that it can see. Wait for the \
             task, or use `positron-codex setup --stdio`.",
        ));
    };
    match os::unblock(move || Ok(agents.iter().any(|agent| agent.may_hold(caller)))).await {
        Ok(false) => Ok(()),
        _ => Err(forbidden("A worker may not use the user's session or these tools.")),
    }
}

fn check_token(headers: &HeaderMap, token: &str) -> Result<(), Refusal> {
    let offered = only(headers, AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if offered.is_some_and(|(_, offered)| offered.trim().as_bytes().ct_eq(token.as_bytes()).into())
    {
        return Ok(());
    }
    let message = "The token is missing or wrong. Register this agent again with the command that \
                   `positron-codex setup` prints.";
    Err(Refusal::new(StatusCode::UNAUTHORIZED, message))
}

/// A header that is sent twice counts as unreadable.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn forbidden(message: &str) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, message)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn headers(pairs: &[(HeaderName, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.clone(), value.parse().unwrap())).collect()
    }

    #[test]
    fn by_default_only_a_caller_that_is_known_to_be_the_user_is_served() {
        let owners = [Owner::TheUser, Owner::Another, Owner::Unknown];
        let served = |require_token| owners.map(|owner| check_owner(owner, require_token).is_ok());
        assert_eq!(served(false), [true, false, false]);
        assert_eq!(served(true), [true, false, !cfg!(target_os = "linux")]);
    }

    proptest! {
        #[test]
        fn a_loopback_name_passes_with_a_port_and_with_nothing_else(
            name in prop::sample::select(&LOOPBACK_NAMES[..]),
            port in any::<u16>(),
            extra in "[ -~]{0,6}[a-z@./][ -~]{0,6}",
        ) {
            prop_assert!(is_loopback(name) && is_loopback(&format!("{name}:{port}")), "{}", name);
            for foreign in
                [format!("{name}{extra}"), format!("{extra}{name}"), format!("{name}:{port}{extra}")]
            {
                prop_assert!(!is_loopback(&foreign), "{}", foreign);
            }
        }

        #[test]
        fn only_the_whole_token_passes(token in "[a-f0-9]{32}", length in 0..32usize) {
            let passes = |value: String| {
                check_token(&headers(&[(AUTHORIZATION, &value)]), &token).is_ok()
            };
            let offers = [
                format!("bearer {token}"),
                format!("Bearer {}", &token[..length]),
                format!("Bearer {token}0"),
                format!("Basic {token}"),
            ];
            prop_assert_eq!(offers.map(passes), [true, false, false, false]);
        }
    }
}
