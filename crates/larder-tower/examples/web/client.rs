//! Requests over real HTTP, for the tests.

use anyhow::{Context, Result};
use std::net::SocketAddr;
use ureq::http::{Request, Response};

pub(crate) fn request(
    method: &str,
    instance: SocketAddr,
    path: &str,
    cookie: &str,
) -> Result<Response<String>> {
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let request = Request::builder().method(method).uri(format!("http://{instance}{path}"));
    let (head, mut body) = agent.run(request.header("cookie", cookie).body("")?)?.into_parts();
    Ok(Response::from_parts(head, body.read_to_string()?))
}

/// The cookie of the new session.
pub(crate) fn log_in(instance: SocketAddr, user: &str) -> Result<String> {
    let login = request("POST", instance, &format!("/login/{user}"), "")?;
    let cookie = login.headers().get("set-cookie").context("the login failed")?;
    Ok(cookie.to_str()?.split(';').take(1).collect())
}
