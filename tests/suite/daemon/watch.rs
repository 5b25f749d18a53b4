//! `dryload --check --watch`.

use std::process::{Child, Stdio};
use std::sync::mpsc::channel;

use serde_json::Value;

use super::client::{PATIENCE, dryload_at};
use super::shop::*;
use crate::support::{jdk, scratch, write};

struct Stopping(Child);

impl Drop for Stopping {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn compiles_and_reports_again_after_each_change() {
    let (shop, home) = (Shop::new(), scratch());
    let build = format!(
        "build-command = [{:?}, \"-J-XX:TieredStopAtLevel=1\", \"-encoding\", \"UTF-8\", \"-d\", \"out\", \"-cp\", \"provided/money.jar\", \"src/shop/Cart.java\"]\n",
        jdk(17).join("bin/javac")
    );
    write(shop.root.join("dryload.toml"), SETTINGS.to_owned() + &build);
    let mut command = dryload_at(home.path());
    command
        .args(["--check", "--watch", "--format", "json"])
        .arg(&shop.root)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut watching = Stopping(command.spawn().unwrap());
    let (output, (sender, reports)) = (watching.0.stdout.take().unwrap(), channel());
    std::thread::spawn(move || {
        serde_json::Deserializer::from_reader(output)
            .into_iter::<Value>()
            .map_while(Result::ok)
            .try_for_each(|it| sender.send(it))
    });
    let wait_for = |rules: &[&str]| {
        let is_it = |report: &Value| report["findings"].as_array().unwrap().iter().map(|it| &it["rule"]).eq(rules);
        while !is_it(&reports.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no report of {rules:?}"))) {}
    };
    wait_for(&["missing-class"]);
    shop.add_library();
    wait_for(&[]);
    write(&shop.cart, throwing());
    wait_for(&["init-throws"]);
}
