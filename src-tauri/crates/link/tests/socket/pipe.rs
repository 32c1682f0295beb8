use os::socket;
use positron_codex_link::Server;

use crate::support::*;

#[tokio::test]
async fn each_start_has_a_new_pipe() {
    let (_folder, home) = scratch_home();
    let addresses = [(); 2].map(|()| {
        let _server = Server::bind(&home).unwrap();
        let address = address_of(&home);
        assert!(address.starts_with(r"\\.\pipe\positron-codex-"), "{address}");
        address
    });
    assert_ne!(addresses[0], addresses[1]);
}

#[tokio::test]
async fn each_end_of_the_pipe_knows_the_others_account() {
    let (_folder, home) = scratch_home();
    let mut listener = socket::Listener::bind(home.folder(), None).unwrap();
    let client = socket::connect(listener.address()).await.unwrap();
    let accepted = in_time(listener.accept()).await.unwrap();
    assert!(socket::client_is_this_account(&accepted) && socket::server_is_this_account(&client));
}
