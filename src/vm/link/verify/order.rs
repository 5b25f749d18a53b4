//! The order in which HotSpot verifies a class's methods, which decides the failure that it reports.
//!
//! It sorts them by the address of their names. Those in the JDK's archive of shared classes lie
//! lowest, in a fixed order. The rest are allocated when they are first met, and so tend to rise.

use super::Verifier;

impl Verifier<'_> {
    /// Methods are verified from the least key up, and by libverify from the greatest down.
    pub(super) fn order_of(&self, index: u16) -> impl Ord + use<> {
        let method = &self.file.methods[usize::from(index)];
        let name = self.file.name_of(method);
        // Without an archive, these two are still among the first names that the JVM makes.
        let known = self.vm.jdk.symbol_offset(name).or(["<init>", "<clinit>"].iter().position(|it| *it == name));
        (known.unwrap_or(usize::MAX), method.name_index(), index)
    }
}
