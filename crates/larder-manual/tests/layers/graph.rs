//! The imports among the modules directly inside one parent.

use crate::source::{Modules, Path, ReadFile, parse_crate};
use std::collections::BTreeSet;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Import {
    file: String,
    path: String,
    from: String,
    to: String,
}

pub(crate) struct Graph {
    children: Vec<String>,
    imports: BTreeSet<Import>,
}

impl Graph {
    /// `parent` is empty for the crate's root.
    pub(crate) fn new(read: ReadFile<'_>, parent: &[&str]) -> Self {
        let parent: Path = parent.iter().map(ToString::to_string).collect();
        let resolver = Resolver { modules: parse_crate(read), parent };
        let (mut children, mut imports) = (Vec::new(), BTreeSet::new());
        for (at, module) in &resolver.modules {
            let Some(from) = resolver.child_of(at) else { continue };
            children.push(from.clone());
            let paths = module.paths.iter().flat_map(|path| {
                resolver.imported(at, path).into_iter().map(|to| (path.join("::"), to))
            });
            let macros = (module.macros_called.iter())
                .filter_map(|name| Some((format!("{name}!"), resolver.macro_home(from, name)?)));
            for (path, to) in paths.chain(macros).filter(|(_, to)| to != from) {
                imports.insert(Import { file: module.file.clone(), path, from: from.clone(), to });
            }
        }
        children.dedup();
        assert!(!children.is_empty(), "there is no module inside {:?}", resolver.parent);
        Self { children, imports }
    }

    /// A line for each import that lies on a cycle.
    pub(crate) fn cycles(&self) -> Vec<String> {
        self.describe(|import| self.reaches(&import.to, &import.from))
    }

    /// A line for each import from a later one of `layers`, and for each module that is no layer.
    pub(crate) fn against(&self, layers: &[&str]) -> Vec<String> {
        let rank = |name: &str| layers.iter().position(|layer| *layer == name);
        let strays = self.children.iter().filter(|child| rank(child).is_none());
        let upward = self.describe(|import| {
            rank(&import.from).zip(rank(&import.to)).is_some_and(|(from, to)| from < to)
        });
        strays.map(|child| format!("`{child}` is in no layer")).chain(upward).collect()
    }

    fn describe(&self, offends: impl Fn(&Import) -> bool) -> Vec<String> {
        let line =
            |Import { file, path, from, to }: &Import| format!("{file}: {path} ({from} -> {to})");
        self.imports.iter().filter(|import| offends(import)).map(line).collect()
    }

    fn reaches(&self, start: &str, goal: &str) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(module) = pending.pop() {
            let onward = self.imports.iter().filter(|import| import.from == module);
            pending.extend(onward.map(|import| import.to.as_str()).filter(|to| seen.insert(*to)));
        }
        seen.contains(goal)
    }
}

struct Resolver {
    modules: Modules,
    parent: Path,
}

/// How many re-exports are followed. Globs may import each other, and so never end.
const MAX_STEPS: usize = 8;

impl Resolver {
    fn child_of<'a>(&self, path: &'a [String]) -> Option<&'a String> {
        path.strip_prefix(&self.parent[..])?.first()
    }

    /// The children that `path` imports from, where it is written in the module `at`.
    fn imported(&self, at: &[String], path: &[String]) -> Vec<String> {
        // A name that was imported from a child counts once, at its `use`.
        let alias = self.modules[at].aliases.get(&path[0]).filter(|alias| alias[0] != path[0]);
        let path = match alias {
            Some(alias) if !self.imported(at, alias).is_empty() => return Vec::new(),
            Some(alias) => &[alias, &path[1..]].concat(),
            None => path,
        };
        let Some(path) = self.absolute(at, path) else { return Vec::new() };
        let is_module = |path: &[String]| self.modules.contains_key(path);
        if self.child_of(&path).is_some() && is_module(&path[..=self.parent.len()]) {
            return vec![path[self.parent.len()].clone()];
        }
        let homes = match path.split_last() {
            // Which names a glob is used for is not known, so it counts as all of them.
            Some((last, outer)) if last == "*" && is_module(outer) => {
                let module = &self.modules[outer];
                let names = module.aliases.keys().chain(&module.items);
                let named = names.map(|name| [outer, std::slice::from_ref(name)].concat());
                let globbed = module.globs.iter().filter_map(|glob| self.absolute(outer, glob));
                named.filter_map(|path| self.home(&path, 0)).chain(globbed).collect()
            }
            _ => Vec::from_iter(self.home(&path, 0)),
        };
        homes.iter().filter_map(|home| self.child_of(home)).cloned().collect()
    }

    /// `path` from the root, unless it leads into another crate.
    fn absolute(&self, at: &[String], path: &[String]) -> Option<Path> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "crate" => Some(rest.into()),
            "self" => Some([at, rest].concat()),
            "super" => {
                let steps = path.iter().take_while(|segment| *segment == "super").count();
                Some([&at[..at.len().checked_sub(steps)?], &path[steps..]].concat())
            }
            _ => {
                let module = &self.modules[at];
                let is_alias = module.aliases.get(first).is_some_and(|alias| alias[0] != *first);
                (is_alias || module.items.contains(first)).then(|| [at, path].concat())
            }
        }
    }

    /// The module that defines what `path` names, past every re-export.
    fn home(&self, path: &[String], steps: usize) -> Option<Path> {
        let depth = (0..=path.len()).rfind(|&depth| self.modules.contains_key(&path[..depth]))?;
        let (at, rest) = path.split_at(depth);
        let module = &self.modules[at];
        let Some(name) = rest.first().filter(|name| !module.items.contains(name)) else {
            return Some(at.into());
        };
        let follow = |target: &[String], rest: &[String]| {
            let path = self.absolute(at, &[target, rest].concat()).filter(|_| steps < MAX_STEPS)?;
            self.home(&path, steps + 1)
        };
        if let Some(alias) = module.aliases.get(name) {
            return follow(alias, &rest[1..]);
        }
        let declares = |home: &Path| self.modules[home].items.contains(name);
        let mut globbed = module.globs.iter().filter_map(|glob| follow(glob, rest));
        // What no module declares, a macro has made here.
        globbed.find(declares).or_else(|| Some(at.into()))
    }

    /// The child that defines the macro `name`, which is `caller` if it has one of its own.
    fn macro_home(&self, caller: &String, name: &String) -> Option<String> {
        let definers =
            self.modules.iter().filter(|(_, module)| module.macros_defined.contains(name));
        definers.filter_map(|(at, _)| self.child_of(at)).min_by_key(|home| *home != caller).cloned()
    }
}
