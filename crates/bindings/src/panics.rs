//! A debug build logs each panic's message. In a release build a panic is a bare trap.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

#[wasm_bindgen(start)]
fn log_panics() {
    // A test harness has a hook of its own, which must still run.
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        log_error(&format!("tilemul {panic}"));
        earlier(panic);
    }));
}
