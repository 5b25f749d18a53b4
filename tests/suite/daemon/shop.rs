//! A small project whose class `Cart` uses a library that is on the compile class path only.

use std::path::{Path, PathBuf};

use crate::support::{compile, jar, scratch, write};

pub const SETTINGS: &str = "classes = [\"out\"]\nsource-path = [\"src\"]\n\
    class-path = [\"lib/*\"]\ncompile-class-path = [\"lib/*\", \"provided/*\"]\n";
pub const CART: &str = r#"package shop;

public class Cart {
    static int shards = 4;
    static int perShard = 64 / shards;

    public static String total() {
        return "😀é" + money.Money.format(perShard);
    }
}
"#;
pub const MONEY: &str = r#"package money;
public class Money { public static String format(int cents) { return "$" + cents; } }
"#;

pub const MISSING: &str = "Cart.java:8 missing-class";
pub const THROWS: &str = "Cart.java:5 init-throws";
pub const NOTHING: &[&str] = &[];

pub struct Shop {
    pub root: PathBuf,
    pub cart: PathBuf,
    _folder: tempfile::TempDir,
}

impl Shop {
    pub fn new() -> Shop {
        let folder = scratch();
        let root = folder.path().canonicalize().unwrap().join("shop");
        let shop = Shop { cart: root.join("src/shop/Cart.java"), root, _folder: folder };
        write(shop.root.join("dryload.toml"), SETTINGS);
        std::fs::create_dir(shop.root.join("lib")).unwrap();
        write(shop.root.join("provided/money.jar"), library("money/Money.java", MONEY));
        shop.build(CART);
        shop
    }

    pub fn build(&self, cart: &str) {
        write(&self.cart, cart);
        self.compile();
    }

    pub fn compile(&self) {
        compile(17, &self.root.join("src"), &self.root.join("out"), &[self.root.join("provided/money.jar")], &[])
            .unwrap();
    }

    pub fn add_library(&self) -> PathBuf {
        std::fs::copy(self.root.join("provided/money.jar"), self.root.join("lib/money.jar")).unwrap();
        self.root.join("lib/money.jar")
    }
}

pub fn throwing() -> String {
    CART.replace("shards = 4", "shards = 0")
}

/// The bytes of a jar that is compiled from one source.
pub fn library(name: &str, source: &str) -> Vec<u8> {
    let folder = scratch();
    let at = |path: &str| Path::join(folder.path(), path);
    write(at("src").join(name), source);
    compile(17, &at("src"), &at("out"), &[], &[]).unwrap();
    jar(&at("out"), &at("library.jar"));
    std::fs::read(at("library.jar")).unwrap()
}
