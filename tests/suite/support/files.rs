//! Folders, jars, snapshots, and a cache that outlives a run.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder that is removed when dropped. Its name has a space and an accent, as users' folders do.
pub fn scratch() -> tempfile::TempDir {
    tempfile::Builder::new().prefix("dryload é ").tempdir().unwrap()
}

/// Writes a file, and the folders above it.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Every file below a folder with its content, by name with slashes.
pub fn read_tree(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let items = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = items.map(|item| item.into_path()).filter(|path| path.is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
    files.map(|path| (name(&path), fs::read(path).unwrap())).collect()
}

pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    read_tree(from).into_iter().for_each(|(name, content)| write(to.join(name), content));
}

/// A zip of these files, deflated. A name that ends with a slash is a folder.
pub fn zip(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    let mut compressor = libdeflater::Compressor::new(libdeflater::CompressionLvl::fastest());
    for (name, content) in files {
        if name.as_ref().ends_with('/') {
            archive.new_dir(name.as_ref()).create().unwrap();
            continue;
        }
        let file = archive.new_file(name.as_ref()).compression_method(rawzip::CompressionMethod::DEFLATE);
        let (mut entry, content) = (file.start().unwrap().0, content.as_ref());
        let mut deflated = vec![0; compressor.deflate_compress_bound(content.len())];
        let length = compressor.deflate_compress(content, &mut deflated).unwrap();
        entry.write_all(&deflated[..length]).unwrap();
        entry.finish(rawzip::DataDescriptorOutput::new(libdeflater::crc32(content), content.len() as u64)).unwrap();
    }
    archive.finish().unwrap()
}

/// Packs a folder as the `jar` tool does, with an entry for each folder too.
pub fn jar(folder: &Path, jar: &Path) {
    let mut files: std::collections::BTreeMap<_, _> = read_tree(folder).into_iter().collect();
    let above = |name: &String| name.match_indices('/').map(|(at, _)| name[..=at].to_owned()).collect::<Vec<_>>();
    let folders: Vec<String> = files.keys().flat_map(above).collect();
    files.extend(folders.into_iter().map(|name| (name, Vec::new())));
    write(jar, zip(files));
}

/// Where downloads and compiled cases are kept: `DRYLOAD_TEST_CACHE`, or the user's cache folder.
pub fn cache_root() -> PathBuf {
    std::env::var_os("DRYLOAD_TEST_CACHE").map_or_else(|| dirs::cache_dir().unwrap().join("dryload-tests"), From::from)
}

/// A folder that `fill` fills once for each key, across threads and runs. Treat it as read-only.
pub fn cached(kind: &str, key: impl Hash, fill: impl FnOnce(&Path)) -> PathBuf {
    let filled = try_cached(kind, key, |folder| {
        fill(folder);
        Ok(())
    });
    filled.unwrap()
}

/// Like [`cached`]. A failure is not remembered.
pub fn try_cached(
    kind: &str,
    key: impl Hash,
    fill: impl FnOnce(&Path) -> anyhow::Result<()>,
) -> anyhow::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = cache_root().join(kind).join(format!("{:016x}", hasher.finish()));
    fs::create_dir_all(folder.parent().unwrap())?;
    let lock = File::create(folder.with_extension("lock"))?;
    lock.lock()?;
    if !(folder.with_extension("done").exists() && folder.exists()) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fill(&folder)?;
        fs::write(folder.with_extension("done"), "")?;
    }
    Ok(folder)
}

/// Whether `DRYLOAD_RECORD` asks for expectations to be written, not checked.
pub fn is_recording() -> bool {
    std::env::var_os("DRYLOAD_RECORD").is_some()
}

/// Compares a text with `tests/snapshots/NAME`.
#[track_caller]
pub fn assert_snapshot(name: &str, actual: &str) {
    let path = repository("tests/snapshots").join(name);
    if is_recording() {
        write(&path, actual);
    }
    let expected = fs::read_to_string(&path).unwrap_or_default();
    assert!(expected == actual, "{name} differs; DRYLOAD_RECORD=1 rewrites it\n--- was\n{expected}--- is\n{actual}");
}
