//! The texts that the user copies, each with what to do next.

use session::{Agent, Error, Reply, Result};
use setup::{NoEndpoint, Proxy, Registration, Transport};

use crate::lifecycle::Core;
use crate::notices;

impl Core {
    pub fn copy_endpoint(&self) -> Result<Reply> {
        let (endpoint, fault) =
            self.state.read(|now| (now.endpoint.clone(), now.listen_error.clone()));
        let stopped = || "The server is stopped, so it has no endpoint. Start it first.".to_owned();
        let endpoint = endpoint.ok_or_else(|| Error::failed(fault.unwrap_or_else(stopped)))?;
        let next_step = format!("Give {endpoint} to your agent as a Streamable HTTP server.");
        Ok(copied(endpoint, [next_step]))
    }

    pub async fn copy_setup(&self, agent: Agent) -> Result<Reply> {
        if self.options.has_tray || setup::prefers_http() {
            return self.copy_port_setup(agent).await;
        }
        Ok(copy(self.registration(agent, Transport::Stdio), None).await)
    }

    /// For the address that the listener has, or will have when it is started.
    pub async fn copy_port_setup(&self, agent: Agent) -> Result<Reply> {
        let (in_use, next) = self.ports().await;
        let usable = self.state.read(|now| setup::usable_endpoint(Some(now), next));
        if matches!(usable, Err(NoEndpoint::CouldNotListen | NoEndpoint::PortTaken)) {
            return Ok(copy(self.registration(agent, Transport::Stdio), None).await);
        }
        let remark = match in_use {
            None => Some("The server is stopped: start it first."),
            Some(_) => (next == 0).then_some(notices::PORT_ZERO_WARNING),
        };
        self.copy_setup_at(agent, in_use.unwrap_or(next), remark).await
    }

    pub async fn copy_next_setup(&self) -> Result<Reply> {
        let (in_use, next) = self.ports().await;
        let remark = (in_use != Some(next)).then_some("It works once the server has restarted.");
        self.copy_setup_at(Agent::Codex, next, remark).await
    }

    pub async fn copy_workbench_setup(&self, agent: Agent) -> Reply {
        copy(self.registration(agent, Transport::Workbench), None).await
    }

    async fn copy_setup_at(&self, agent: Agent, port: u16, remark: Option<&str>) -> Result<Reply> {
        if let Some(obstacle) = Proxy::obstacle().await {
            let remark = format!("{obstacle} So this uses stdio.");
            return Ok(copy(self.registration(agent, Transport::Stdio), Some(&remark)).await);
        }
        if port == 0 {
            return Err(Error::failed(format!(
                "Nothing was copied: there is no address until the server restarts. {}",
                notices::PORT_ZERO_WARNING
            )));
        }
        Ok(copy(self.registration_at(agent, port).await?, remark).await)
    }

    async fn ports(&self) -> (Option<u16>, u16) {
        let serving = self.serving.lock().await;
        (serving.port_in_use(), self.next_port(&serving))
    }

    pub async fn registration_at(&self, agent: Agent, port: u16) -> Result<Registration> {
        let (home, settings) = (self.options.home.clone(), self.settings.borrow().clone());
        let transport =
            os::unblock(move || Transport::http(&home, &settings, setup::endpoint(port))).await?;
        Ok(self.registration(agent, transport))
    }

    pub fn registration(&self, agent: Agent, transport: Transport) -> Registration {
        let entry = self.settings.borrow().client_entry.clone();
        Registration { agent, entry, toolset: None, transport }
    }
}

pub(crate) fn copy_skill_install(agent: Agent) -> Reply {
    copied(setup::skill::install_command(agent), [setup::skill::next_step(agent)])
}

async fn copy(registration: Registration, remark: Option<&str>) -> Reply {
    let sentences = [registration.next_step()].into_iter().chain(remark.map(str::to_owned));
    copied(registration.commands(), sentences.chain(registration.warnings().await))
}

fn copied(text: String, sentences: impl IntoIterator<Item = String>) -> Reply {
    let sentences: Vec<_> = sentences.into_iter().collect();
    let message = format!("Copied. {}", sentences.join(" "));
    Reply { message, clipboard: Some(text), ..Reply::default() }
}
