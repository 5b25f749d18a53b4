//! Access and property flags of classes, fields and methods (JVMS 25 §4.1, §4.5, §4.6).

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u16);

macro_rules! flags {
    ($($test:ident, $name:ident = $bit:literal;)*) => {
        impl Flags {
            $(
                pub const $name: u16 = $bit;

                pub fn $test(self) -> bool {
                    self.0 & $bit != 0
                }
            )*
        }
    };
}

flags! {
    is_public, PUBLIC = 0x0001;
    is_private, PRIVATE = 0x0002;
    is_protected, PROTECTED = 0x0004;
    is_static, STATIC = 0x0008;
    is_final, FINAL = 0x0010;
    is_synchronized, SYNCHRONIZED = 0x0020;
    is_volatile, VOLATILE = 0x0040;
    is_bridge, BRIDGE = 0x0040;
    is_varargs, VARARGS = 0x0080;
    is_native, NATIVE = 0x0100;
    is_interface, INTERFACE = 0x0200;
    is_abstract, ABSTRACT = 0x0400;
    is_synthetic, SYNTHETIC = 0x1000;
    is_annotation, ANNOTATION = 0x2000;
    is_enum, ENUM = 0x4000;
    is_module, MODULE = 0x8000;
}

impl Flags {
    /// A class's flags as HotSpot takes them: an interface from before version 50 is abstract, said or not.
    pub(super) fn of_class(self, major: u16) -> Flags {
        if self.is_interface() && major < 50 { Flags(self.0 | Flags::ABSTRACT) } else { self }
    }

    /// Public or protected: code in other packages may use it.
    pub fn is_exposed(self) -> bool {
        self.is_public() || self.is_protected()
    }
}
