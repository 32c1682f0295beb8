//! Keeps `protocol.ts` in step with the Rust types. `UPDATE_GENERATED=1` rewrites it.

use std::collections::BTreeMap;

use positron_codex_link::protocol::*;
use session::*;
use ts_rs::{Config, TS, TypeVisitor};

#[test]
fn the_typescript_types_are_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol.ts");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, typescript()).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(stored == typescript(), "run this test with UPDATE_GENERATED=1");
}

fn typescript() -> String {
    let mut types = Declarations::default();
    types.visit::<ToApp>();
    types.visit::<ToWindow>();
    types.visit::<Address>();
    types.visit::<Reply>();
    types.visit::<HeldOutput>();
    types.visit::<WindowResults>();
    types.visit::<ActivityEntry>();
    let constants = [
        ("PROTOCOL_VERSION", PROTOCOL_VERSION as usize),
        ("MAX_MESSAGE_BYTES", MAX_MESSAGE_BYTES),
        ("RUN_HEAD_BYTES", RUN_HEAD_BYTES),
        ("RUN_TAIL_BYTES", RUN_TAIL_BYTES),
        ("DISPLAY_BYTES", DISPLAY_BYTES),
        ("RUN_PLOTS", RUN_PLOTS),
        ("RUN_PLOT_BYTES", RUN_PLOT_BYTES),
    ];
    let mut text =
        "// Generated from the Rust types by tests/typescript.rs. Do not edit.\n\n".to_owned();
    text.extend(constants.map(|(name, value)| format!("export const {name} = {value};\n")));
    text.extend(types.0.into_values().map(|declaration| format!("\nexport {declaration}\n")));
    text
}

#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        let config = Config::new().with_large_int("number");
        let is_named = T::output_path().is_some();
        if is_named && self.0.insert(T::ident(&config), T::decl(&config)).is_none() {
            T::visit_dependencies(self);
        }
    }
}
