//! The notation of the table's rows.

/// Makes a `&[Command]` of one group, or with `sub` first, of one container. A row is:
///
/// ```text
/// NAME arity [flags; cost] keys how(function) "syntax" "summary" "Rust methods" ["difference"];
/// ```
///
/// `cost` is a [`Cost`](super::Cost), which is `Small` if it is left out.
/// `keys` is a [`Keys`](super::Keys). `how` is one of:
/// - `direct(f)`: `f(&impl Scope, Args, extra..)` makes one atomic call;
/// - `atomic(f)`: `f(&Txn, Args, extra..)` makes several;
/// - `across(f)`: `f(&Held, Args)` may use other databases;
/// - `select()`;
/// - `split(f, g)`: `f(&Store, Args, extra..)` gives a `Step`, and `g` stands in for it in a `Txn`;
/// - `session(f)`: `f(&mut Session, Args, extra..)`;
/// - `script(Source)` or `script(Sha)`;
/// - `container(ROWS)`.
///
/// Anything after the functions is passed on as `extra`.
macro_rules! commands {
    (sub $group:literal: $($rows:tt)*) => { commands!(@rows 2 $group $($rows)*) };
    ($group:literal: $($rows:tt)*) => { commands!(@rows 1 $group $($rows)*) };
    (@rows $words:literal $group:literal $(
        $name:literal $arity:literal [$($flag:ident)* $(; $cost:ident)?] $keys:ident $(($($at:expr),*))?,
        $how:ident $function:tt $syntax:literal $summary:literal $method:literal $($difference:literal)?;
    )*) => {
        &[$($crate::Command {
            name: $name,
            name_words: $words,
            group: $group,
            arity: $arity,
            flags: &[$($crate::Flag::$flag),*],
            cost: commands!(@cost $($cost)?),
            keys: $crate::table::Keys::$keys $(($($at),*))?,
            run: commands!(@$how $function),
            syntax: $syntax,
            summary: $summary,
            method: $method,
            difference: concat!($($difference)?),
        }),*]
    };
    (@cost) => { $crate::table::Cost::Small };
    (@cost $cost:ident) => { $crate::table::Cost::$cost };
    (@direct ($run:path $(, $extra:expr)*)) => {
        $crate::table::Run::Direct(
            |store, args| $run(store, args $(, $extra)*).map($crate::Step::Done),
            |tx, args| $run(tx, args $(, $extra)*),
        )
    };
    (@split ($on_store:path, $on_txn:path $(, $extra:expr)*)) => {
        $crate::table::Run::Direct(
            |store, args| $on_store(store, args $(, $extra)*),
            |tx, args| $on_txn(tx, args $(, $extra)*),
        )
    };
    (@atomic ($run:path $(, $extra:expr)*)) => {
        $crate::table::Run::Atomic(|tx, args| $run(tx, args $(, $extra)*))
    };
    (@across ($run:path)) => { $crate::table::Run::Across(|held, args| $run(held, args)) };
    (@select ()) => { $crate::table::Run::Select };
    (@session ($run:path $(, $extra:expr)*)) => {
        $crate::table::Run::Session(|session, args| {
            $run(session.downcast_mut().expect("only a session runs these"), args $(, $extra)*)
        })
    };
    (@script ($by:ident)) => { $crate::table::Run::Script($crate::table::ScriptBy::$by) };
    (@container ($rows:path)) => { $crate::table::Run::Container($rows) };
}
