//! A class file cut down to a few members, for those who cannot afford to keep its bytes.

use super::{ClassFile, Member, Members, Pool};

impl ClassFile {
    /// The version, the flags, and the names, descriptors and flags of these members. `None` if they
    /// are too many for one pool.
    pub fn outline(&self, fields: &[u16], methods: &[u16]) -> Option<ClassFile> {
        let count = u16::try_from(1 + 2 * (fields.len() + methods.len())).ok()?;
        let (mut bytes, mut last) = (count.to_be_bytes().to_vec(), 0);
        let mut copy = |members: &Members, chosen: &[u16]| -> Vec<Member> {
            let copy_one = |&index: &u16| {
                let member = members[usize::from(index)];
                self.pool.copy_utf8(member.name, &mut bytes);
                self.pool.copy_utf8(member.descriptor, &mut bytes);
                last += 2;
                Member { name: last - 1, descriptor: last, attributes: u32::MAX, code: 0, ..member }
            };
            chosen.iter().map(copy_one).collect()
        };
        let (fields, methods) = (copy(&self.fields, fields), copy(&self.methods, methods));
        // `Pool::read` expects something after the last entry.
        bytes.extend([0; 2]);
        let pool = if last == 0 { Pool::default() } else { Pool::read(bytes.into(), 0, None).ok()?.0 };
        Some(ClassFile {
            version: self.version,
            flags: self.flags,
            fields: Members::new(fields),
            methods: Members::new(methods),
            pool,
            attributes: u32::MAX,
            ..ClassFile::default()
        })
    }
}
