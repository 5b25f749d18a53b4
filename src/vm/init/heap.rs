//! A run's heap: its own objects, and copies of the shared ones that it has written to.

use rustc_hash::FxHashMap;

use super::machine::{Machine, NOT_KNOWN, Step, Stop, UNSUPPORTED};
use super::run::Limit;
use super::value::{Body, Object, Ref, Type, UNKNOWN, Value, element_of, size_of};
use crate::classfile::Element;
use crate::classfile::descriptor::array_of;
use crate::vm::{ClassId, FieldId};

/// What one path may allocate. Nothing is collected before it ends.
const MAX_BYTES: usize = 32 << 20;
const OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";

pub struct Heap<'a> {
    pub objects: Vec<Object>,
    pub overlay: FxHashMap<Ref, Overlay<'a>>,
    bytes: usize,
    next_hash: u32,
}

#[derive(Clone, Copy)]
pub enum Overlay<'a> {
    /// As the patch of this segment left it.
    Patched(u32, &'a Object),
    /// Its place in `Heap::objects`.
    Copied(usize),
}

impl Heap<'_> {
    pub fn new(seed: i32) -> Self {
        Heap { objects: Vec::new(), overlay: FxHashMap::default(), bytes: 0, next_hash: seed as u32 }
    }
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub fn object(&self, object: Ref) -> &Object {
        if object.is_local() { &self.heap.objects[object.index as usize] } else { self.shared_object(object) }
    }

    fn shared_object(&self, object: Ref) -> &Object {
        match self.heap.overlay.get(&object) {
            None => self.world.object(object),
            Some(&Overlay::Patched(_, patched)) => patched,
            Some(&Overlay::Copied(index)) => &self.heap.objects[index],
        }
    }

    #[inline]
    pub fn object_mut(&mut self, object: Ref) -> &mut Object {
        let index = match object.is_local() {
            true => object.index as usize,
            false => self.copy_on_write(object),
        };
        &mut self.heap.objects[index]
    }

    fn copy_on_write(&mut self, object: Ref) -> usize {
        if let Some(&Overlay::Copied(index)) = self.heap.overlay.get(&object) {
            return index;
        }
        let copy = self.object(object).clone();
        self.heap.bytes += copy.body.bytes();
        self.heap.objects.push(copy);
        self.heap.overlay.insert(object, Overlay::Copied(self.heap.objects.len() - 1));
        self.heap.objects.len() - 1
    }

    /// Pays for an allocation before it is made.
    pub fn charge(&mut self, bytes: usize) -> Step<()> {
        let total = self.heap.bytes.saturating_add(bytes).saturating_add(std::mem::size_of::<Object>());
        if total > MAX_BYTES {
            return Err(Stop::Abandon(Limit::Heap));
        }
        self.heap.bytes = total;
        self.steps += bytes as u64 / 256;
        Ok(())
    }

    pub fn allocate(&mut self, class: ClassId, body: Body) -> Step<Ref> {
        self.charge(body.bytes())?;
        Ok(self.add(class, body))
    }

    fn add(&mut self, class: ClassId, body: Body) -> Ref {
        self.heap.next_hash = self.heap.next_hash.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let hash = (self.heap.next_hash.rotate_left(13) >> 1).max(1) as i32;
        self.heap.objects.push(Object { class, hash, exposed: false, body });
        Ref::local(self.heap.objects.len() - 1)
    }

    pub fn new_object(&mut self, class: ClassId) -> Step<Ref> {
        self.allocate(class, Body::Fields(self.layout(class).template.clone()))
    }

    /// An instance whose fields are all unknown, with what a native knows of it in extra slots.
    pub fn opaque_body(&self, class: ClassId, extra: &[Value]) -> Body {
        Body::Fields(self.layout(class).template.iter().map(|_| UNKNOWN).chain(extra.iter().copied()).collect())
    }

    pub fn new_opaque(&mut self, class: &str, extra: &[Value]) -> Step<Ref> {
        let class = self.class_named(class)?;
        self.allocate(class, self.opaque_body(class, extra))
    }

    /// Some instance of exactly this class.
    pub fn new_unknown_instance(&mut self, class: ClassId) -> Step<Value> {
        if self.vm.class(class).is_array() || self.vm.class(class).is_interface() {
            return Ok(self.unknown_object());
        }
        self.allocate(class, self.opaque_body(class, &[])).map(Value::from)
    }

    /// The slots after an object's fields.
    pub fn extra(&self, object: Ref) -> &[Value] {
        let object = self.object(object);
        object.body.values().get(self.layout(object.class).template.len()..).unwrap_or_default()
    }

    pub fn set_extra(&mut self, object: Ref, extra: &[Value]) {
        let fields = self.layout(self.object(object).class).template.len();
        if let Body::Fields(values) = &mut self.object_mut(object).body {
            *values = values.iter().take(fields).chain(extra).copied().collect();
        }
    }

    #[inline]
    pub fn slot(&self, object: Ref, slot: usize) -> Value {
        self.object(object).body.values().get(slot).copied().unwrap_or(UNKNOWN)
    }

    #[inline]
    pub fn set_slot(&mut self, object: Ref, slot: usize, value: Value) {
        let held = self.object(object);
        if held.exposed {
            let is_kept = self.layout(held.class).fields.get(slot).is_some_and(|&field| self.is_fixed(field));
            self.expose(value);
            if !is_kept {
                return;
            }
        }
        if let Some(place) = self.object_mut(object).body.values_mut().get_mut(slot) {
            *place = value;
        }
    }

    pub fn slot_of(&self, field: FieldId) -> usize {
        self.layout(field.class).slots[usize::from(field.index)] as usize
    }

    pub fn field_of(&self, object: Ref, field: FieldId) -> Value {
        self.slot(object, self.slot_of(field))
    }

    /// A field of one of the JDK's classes, by name. Unknown in a release that lacks it.
    pub fn get(&self, object: Ref, name: &str) -> Value {
        let slot = self.layout(self.object(object).class).slot_named(self.vm, name);
        slot.map_or(UNKNOWN, |slot| self.slot(object, slot))
    }

    /// Does nothing in a release that lacks the field.
    pub fn set(&mut self, object: Ref, name: &str, value: Value) {
        if let Some(slot) = self.layout(self.object(object).class).slot_named(self.vm, name) {
            self.set_slot(object, slot, value);
        }
    }

    pub fn is_instance(&self, object: Ref, of: ClassId) -> bool {
        let class = self.object(object).class;
        self.vm.is_subtype(class, of)
            || self.lambda_shape(object).is_some_and(|shape| shape.markers.iter().any(|&it| self.vm.is_subtype(it, of)))
    }

    pub fn array_class(&self, component: Type) -> Step<ClassId> {
        match component {
            Type::Primitive(descriptor) => self.class_named(&format!("[{}", char::from(descriptor))),
            Type::Class(class) => {
                let class = self.vm.class(class);
                self.vm.load(class.loader, &array_of(&class.name)).map_err(|_| UNSUPPORTED)
            }
        }
    }

    /// An array, and arrays in it for each further length.
    pub fn new_arrays(&mut self, class: ClassId, lengths: &[Value]) -> Step<Value> {
        const NEGATIVE: &str = "java/lang/NegativeArraySizeException";
        if let Some(&Value::Int(length)) = lengths.iter().find(|length| matches!(length, Value::Int(..0))) {
            let message = (self.release() > 8).then(|| length.to_string());
            return Err(self.raise_with(NEGATIVE, message.as_deref(), None));
        }
        let Some((&Value::Int(length), inner)) = lengths.split_first() else {
            return self.may_throw(Some(NEGATIVE)).map(|()| UNKNOWN);
        };
        let (length, array) = (length as usize, self.vm.class(class));
        let element = element_of(&array.name);
        let body = if element == Element::Reference {
            self.charge(length.saturating_mul(std::mem::size_of::<Value>()))?;
            let mut values = vec![Value::Null; length];
            if let Some(component) = array.component.filter(|_| !inner.is_empty()) {
                for value in &mut values {
                    *value = self.new_arrays(component, inner)?;
                }
            }
            Body::References(values.into())
        } else {
            self.charge(length.saturating_mul(size_of(element)))?;
            Body::Primitives(element, vec![0; length * size_of(element)].into())
        };
        Ok(self.add(class, body).into())
    }

    /// An array of one of the JDK's classes.
    pub fn new_array_of(&mut self, component: &str, values: Vec<Value>) -> Step<Value> {
        let class = self.class_named(&array_of(component))?;
        self.allocate(class, Body::References(values.into())).map(Value::from)
    }

    pub fn new_bytes(&mut self, bytes: Vec<u8>) -> Step<Value> {
        self.allocate(self.class_named("[B")?, Body::Primitives(Element::Byte, bytes.into())).map(Value::from)
    }

    /// The components of an array of references; none for null.
    pub fn elements(&self, array: Value) -> Step<Vec<Value>> {
        match array {
            Value::Null => Ok(Vec::new()),
            Value::Ref(array) => match &self.object(array).body {
                Body::References(values) => Ok(values.to_vec()),
                Body::Hidden(0) => Ok(Vec::new()),
                _ => Err(NOT_KNOWN),
            },
            _ => Err(NOT_KNOWN),
        }
    }

    #[inline]
    pub fn array_load(&mut self, array: Value, index: Value) -> Step<Value> {
        if let (Value::Ref(array), Value::Int(index @ 0..)) = (array, index) {
            let value = match &self.object(array).body {
                Body::Primitives(element, bytes) => Value::read(*element, bytes, index as usize * size_of(*element)),
                body => body.values().get(index as usize).copied(),
            };
            if let Some(value) = value {
                return Ok(value);
            }
        }
        self.check_access(array, index)?;
        if let Value::Ref(array) = array {
            // The result could be any of them.
            self.object(array).body.values().to_vec().into_iter().for_each(|element| self.expose(element));
        }
        Ok(UNKNOWN)
    }

    #[inline]
    pub fn array_store(&mut self, array: Value, index: Value, value: Value) -> Step<()> {
        if let (Value::Ref(array), Value::Int(index @ 0..)) = (array, index) {
            let (held, index) = (self.object(array), index as usize);
            if let Value::Ref(stored) = value
                && held.body.length().is_some_and(|length| index < length)
                && self.vm.class(held.class).component.is_some_and(|component| !self.is_instance(stored, component))
            {
                return Err(self.bad_array_store(stored));
            }
            let done = match &mut self.object_mut(array).body {
                Body::Primitives(element, bytes) => value.write(*element, bytes, index * size_of(*element)),
                body => body.values_mut().get_mut(index).map(|place| *place = value),
            };
            if done.is_some() {
                return Ok(());
            }
        }
        if let Err(stop @ Stop::Throw(_)) = self.check_access(array, index.number().map_or(Value::Top, Value::from)) {
            return Err(stop);
        }
        self.expose(value);
        self.hide(array);
        self.check_access(array, index)
    }

    /// The checks of an array access that did not simply succeed.
    #[cold]
    fn check_access(&mut self, array: Value, index: Value) -> Step<()> {
        let length = match array {
            Value::Null => return Err(self.null_pointer()),
            Value::Ref(array) => self.object(array).body.length(),
            _ => None,
        };
        match (length, index) {
            (Some(length), Value::Int(index)) if index < 0 || index as usize >= length => {
                let message = match self.release() {
                    8 => index.to_string(),
                    _ => format!("Index {index} out of bounds for length {length}"),
                };
                Err(self.raise(OUT_OF_BOUNDS, &message))
            }
            (Some(_), Value::Int(_)) | (_, Value::Top) => Ok(()),
            (Some(_), _) => self.may_throw(Some(OUT_OF_BOUNDS)),
            (None, _) => self.may_throw(Some("java/lang/RuntimeException")),
        }
    }

    pub fn new_string(&mut self, text: &str) -> Step<Value> {
        self.new_string_of(&text.encode_utf16().collect::<Vec<_>>())
    }

    pub fn new_string_of(&mut self, units: &[u16]) -> Step<Value> {
        let layout = &self.facts.string;
        let (bytes, is_wide) = layout.encode(units);
        let array = self.allocate(layout.array, layout.array_body(bytes))?;
        self.allocate(layout.class, layout.body(array, is_wide)).map(Value::from)
    }

    pub fn intern(&self, text: &str) -> Value {
        let layout = &self.facts.string;
        match layout.coder.is_some() && text.is_ascii() {
            true => self.world.intern_encoded(layout, text.as_bytes(), false).into(),
            false => self.world.intern(layout, &Vec::from_iter(text.encode_utf16())).into(),
        }
    }

    /// A string's bytes, and whether each character takes two. `None` if it is no string or is unknown.
    #[inline]
    pub fn string_bytes(&self, string: Value) -> Option<(&[u8], bool)> {
        let (Value::Ref(string), layout) = (string, &self.facts.string) else { return None };
        let string = Some(self.object(string)).filter(|object| object.class == layout.class)?.body.values();
        let Value::Ref(array) = *string.get(layout.value)? else { return None };
        let is_wide = match layout.coder {
            Some(coder) => string.get(coder)?.bits()? != 0,
            None => true,
        };
        match &self.object(array).body {
            Body::Primitives(_, bytes) => Some((bytes, is_wide)),
            _ => None,
        }
    }

    pub fn units(&self, string: Value) -> Option<Vec<u16>> {
        Some(match self.string_bytes(string)? {
            (bytes, true) => bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect(),
            (bytes, false) => bytes.iter().map(|&byte| byte.into()).collect(),
        })
    }

    pub fn text(&self, string: Value) -> Option<String> {
        self.units(string).map(|units| String::from_utf16_lossy(&units))
    }
}
