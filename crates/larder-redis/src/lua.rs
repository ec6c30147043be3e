//! The crate's own scripts, whose sources are in `lua/`.

/// The script `main`. Redis has no `require`, so it gets one for `modules`, which are in order of
/// their need for each other.
macro_rules! script {
    ($main:literal $(, $module:literal)*) => {
        $crate::Script::new(concat!(
            "local modules = {}\nlocal function require(name) return modules[name] end\n",
            $("modules['", $module, "'] = (function()\n", script!(@source $module), "end)()\n",)*
            script!(@source $main),
        ))
    };
    (@source $name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/lua/", $name, ".lua"))
    };
}
