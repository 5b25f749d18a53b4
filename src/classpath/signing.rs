//! Who signed the files of a jar, as the JAR File Specification has it.
//!
//! Signatures are taken to be genuine. What matters here is whether two files have the same signers,
//! and whether the signature files still belong to this jar.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashSet;
use sha2::Digest;

use super::{Entry, Manifest};

/// The object identifier of a timestamp token (RFC 3161), in DER.
const TIMESTAMP: &[u8] = b"\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x02\x0e";
const SEQUENCE: u8 = 0x30;

#[derive(Default)]
pub struct Signatures {
    /// Sorted by signer.
    signers: Vec<Signer>,
    /// A signature file was made for another manifest, as when jars are merged. The JVM then
    /// refuses every class in the jar.
    pub is_stale: bool,
}

struct Signer {
    /// The issuer and serial number of its certificate.
    identity: Vec<u8>,
    files: FxHashSet<String>,
}

impl Signatures {
    pub(super) fn read(entry: &Entry) -> Signatures {
        let mut signatures = Signatures::default();
        let read = |name: &str| entry.read(entry.find(name)?).ok();
        for stem in entry.signature_files().filter_map(|name| name.strip_suffix("SF")) {
            let block = ["RSA", "DSA", "EC"].iter().find_map(|suffix| read(&format!("{stem}{suffix}")));
            let (Some(block), Some(text), Some(manifest)) = (block, read(&format!("{stem}SF")), read(Manifest::PATH))
            else {
                continue;
            };
            let signed = Manifest::parse(&text);
            let Some(identity) = signer_of(&block).filter(|_| is_honoured(&signed, &block)) else { continue };
            signatures.is_stale |= has_digest(&signed, "Manifest", &manifest) != Some(true)
                && has_digest(&signed, "Manifest-Main-Attributes", main_section(&manifest)) == Some(false);
            let files = signed.names().map(|name| unversioned(name).to_owned()).collect();
            signatures.signers.push(Signer { identity: identity.to_vec(), files });
        }
        signatures.signers.sort_by(|one, other| one.identity.cmp(&other.identity));
        signatures
    }

    pub fn signers_of(&self, file: &str) -> Vec<&[u8]> {
        self.signers.iter().filter(|signer| signer.files.contains(file)).map(|signer| &*signer.identity).collect()
    }
}

fn unversioned(name: &str) -> &str {
    name.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/')).map_or(name, |(_, plain)| plain)
}

/// Today's JDKs take a jar for unsigned if it relies on MD5, or on SHA-1 with no timestamp from before 2019.
fn is_honoured(signed: &Manifest, block: &[u8]) -> bool {
    let uses = |algorithm: &str| signed.get(&format!("{algorithm}-Digest-Manifest")).is_some();
    let year = || {
        let token = &block[memchr::memmem::find(block, TIMESTAMP)?..];
        // The first GeneralizedTime in the token is when it was made.
        let time = token.windows(6).find(|time| matches!(time, [0x18, 15..=24, b'2', b'0', b'0'..=b'9', b'0'..=b'9']));
        time.map(|time| &time[2..])
    };
    ["SHA-256", "SHA-384", "SHA-512"].into_iter().any(uses)
        || (uses("SHA1") || uses("SHA-1")) && year().is_some_and(|year| year < &b"2019"[..])
}

/// Whether the signature file's digest of this part matches. `None` if it has none.
fn has_digest(signed: &Manifest, part: &str, bytes: &[u8]) -> Option<bool> {
    ["SHA-256", "SHA-384", "SHA-512", "SHA1", "SHA-1"].into_iter().find_map(|algorithm| {
        let stated = signed.get(&format!("{algorithm}-Digest-{part}"))?;
        let digest = match algorithm {
            "SHA-256" => BASE64_STANDARD.encode(sha2::Sha256::digest(bytes)),
            "SHA-384" => BASE64_STANDARD.encode(sha2::Sha384::digest(bytes)),
            "SHA-512" => BASE64_STANDARD.encode(sha2::Sha512::digest(bytes)),
            _ => BASE64_STANDARD.encode(sha1::Sha1::digest(bytes)),
        };
        Some(stated == digest)
    })
}

/// Up to and with the first empty line.
fn main_section(manifest: &[u8]) -> &[u8] {
    let mut length = 0;
    for line in manifest.split_inclusive(|&byte| byte == b'\n') {
        length += line.len();
        if matches!(line, b"\n" | b"\r\n") {
            break;
        }
    }
    &manifest[..length]
}

/// `SignerInfo.sid` of the first signer in a CMS `SignedData` (RFC 5652 §5).
fn signer_of(block: &[u8]) -> Option<&[u8]> {
    let content = children(children(block).next()?.1).nth(1)?.1;
    let signers = children(children(content).next()?.1).last()?.1;
    children(children(signers).next().filter(|signer| signer.0 == SEQUENCE)?.1).nth(1).map(|sid| sid.1)
}

/// The tag and content of each BER element in a row.
fn children(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (tag, content);
        (tag, content, rest) = element(rest, 0)?;
        Some((tag, content))
    })
}

/// An element's tag, its content, and what follows it.
fn element(bytes: &[u8], depth: u8) -> Option<(u8, &[u8], &[u8])> {
    let [tag @ 1..=255, first, rest @ ..] = bytes else { return None };
    let (content, after) = match *first {
        0..=0x7f => rest.split_at_checked((*first).into())?,
        // With no stated length, two zero bytes end it.
        0x80 if depth < 32 => {
            let mut after = rest;
            while !after.starts_with(&[0, 0]) {
                after = element(after, depth + 1)?.2;
            }
            (&rest[..rest.len() - after.len()], &after[2..])
        }
        0x81..=0x84 => {
            let (length, rest) = rest.split_at_checked(usize::from(first & 7))?;
            rest.split_at_checked(length.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))?
        }
        _ => return None,
    };
    Some((*tag, content, after))
}
