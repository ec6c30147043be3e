//! Defines a type of operation once, for generating, printing and shrinking.

/// An enum whose variants each have a weight, and whose fields each name a generator.
macro_rules! variants {
    ($(
        $(#[$meta:meta])*
        $name:ident {$(
            $(#[$variant_meta:meta])*
            $weight:literal $variant:ident $({ $($field:ident: $type:ty = $draw:expr),+ $(,)? })?
        ),+ $(,)?}
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, PartialEq)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "a field means what the method's argument does")]
        pub enum $name {$(
            $(#[$variant_meta])*
            $variant $({ $($field: $type),+ })?
        ),+}

        impl $name {
            pub(crate) fn draw(dice: &mut $crate::op::dice::Dice<'_>) -> Self {
                dice.one_of(&[$(($weight, |_dice| Self::$variant $({ $($field: $draw(_dice)),+ })?)),+])
            }
        }

        impl $crate::op::argument::Argument for $name {
            fn print(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {$(
                    Self::$variant $({ $($field),+ })? => $crate::op::argument::print_fields(
                        f,
                        concat!(stringify!($name), "::", stringify!($variant)),
                        &[$($((stringify!($field), $field)),+)?],
                    ),
                )+}
            }

            fn shrink(&mut self, _nth: &mut usize) -> bool {
                match self {$(
                    Self::$variant $({ $($field),+ })? => $($($field.shrink(_nth) ||)+)? false,
                )+}
            }
        }

        debug_as_rust!($name);
    )+};
}

/// Like `variants`, for a struct.
macro_rules! records {
    ($(
        $(#[$meta:meta])*
        $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty = $draw:expr),+ $(,)? }
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, PartialEq)]
        pub struct $name {$(
            $(#[$field_meta])*
            pub $field: $type
        ),+}

        impl $name {
            pub(crate) fn draw(dice: &mut $crate::op::dice::Dice<'_>) -> Self {
                Self { $($field: $draw(dice)),+ }
            }
        }

        impl $crate::op::argument::Argument for $name {
            fn print(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::op::argument::print_fields(
                    f,
                    stringify!($name),
                    &[$((stringify!($field), &self.$field)),+],
                )
            }

            fn shrink(&mut self, nth: &mut usize) -> bool {
                $(self.$field.shrink(nth))||+
            }
        }

        debug_as_rust!($name);
    )+};
}

macro_rules! debug_as_rust {
    ($name:ident) => {
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::op::argument::Argument::print(self, f)
            }
        }
    };
}
