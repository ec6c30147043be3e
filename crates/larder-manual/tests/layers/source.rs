//! Reads a crate's modules, and the paths that each one uses outside its tests.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, Token, UseTree};

/// The segments of a path. The crate's root has none.
pub(crate) type Path = Vec<String>;

#[derive(Default)]
pub(crate) struct Module {
    pub(crate) file: String,
    /// Every path in it, as written.
    pub(crate) paths: Vec<Path>,
    /// What its own `use` items bring in, by the name that it gets.
    pub(crate) aliases: BTreeMap<String, Path>,
    /// The modules whose every name it brings in.
    pub(crate) globs: Vec<Path>,
    pub(crate) items: Vec<String>,
    pub(crate) macros_defined: Vec<String>,
    pub(crate) macros_called: Vec<String>,
}

pub(crate) type Modules = BTreeMap<Path, Module>;

/// Gives the text of a file under `src/`, if there is one.
pub(crate) type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(crate) fn parse_crate(read: ReadFile<'_>) -> Modules {
    let mut reader = Reader { read, modules: Modules::new(), at: Path::new() };
    reader.file(&["lib.rs".into()]);
    reader.modules
}

struct Reader<'a> {
    read: ReadFile<'a>,
    modules: Modules,
    at: Path,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.at.clone()).or_default()
    }

    fn file(&mut self, candidates: &[String]) {
        let found = candidates.iter().find_map(|name| Some((name, (self.read)(name)?)));
        let (name, text) = found.unwrap_or_else(|| panic!("none of {candidates:?} exists"));
        let file = syn::parse_file(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        if !file.attrs.iter().any(is_cfg_test) {
            self.module().file.clone_from(name);
            self.items(&file.items);
        }
    }

    fn items(&mut self, items: &[Item]) {
        for item in items.iter().filter(|item| !is_for_tests(item)) {
            let module = self.module();
            module.items.extend(name_of(item));
            if let Item::Use(item) = item {
                for (name, path) in flatten(&item.tree, &[]) {
                    match name.as_str() {
                        "*" => module.globs.push(path[..path.len() - 1].into()),
                        _ => drop(module.aliases.insert(name, path)),
                    }
                }
            }
            visit::visit_item(self, item);
        }
    }

    /// A macro's input need not be Rust, so paths are picked out of its tokens.
    fn tokens(&mut self, stream: TokenStream) {
        let tokens = Vec::from_iter(stream);
        let mut rest = &tokens[..];
        while let Some(token) = rest.split_off_first() {
            match token {
                TokenTree::Group(group) => self.tokens(group.stream()),
                TokenTree::Ident(first) => {
                    let mut path = vec![first.to_string()];
                    while let [TokenTree::Punct(one), TokenTree::Punct(two), next, after @ ..] =
                        rest
                        && [one.as_char(), two.as_char()] == [':'; 2]
                    {
                        match next {
                            TokenTree::Ident(segment) => path.push(segment.to_string()),
                            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                                if let Ok(tree) = syn::parse2(next.to_token_stream()) {
                                    self.use_tree(&tree, &path);
                                }
                            }
                            _ => break,
                        }
                        rest = after;
                    }
                    match (&path[..], rest) {
                        ([name], [TokenTree::Punct(mark), TokenTree::Group(_), ..])
                            if mark.as_char() == '!' =>
                        {
                            self.module().macros_called.push(name.clone());
                        }
                        ([_], _) => {}
                        _ => self.module().paths.push(path),
                    }
                }
                _ => {}
            }
        }
    }

    fn use_tree(&mut self, tree: &UseTree, prefix: &[String]) {
        self.module().paths.extend(flatten(tree, prefix).into_iter().map(|(_, path)| path));
    }
}

macro_rules! visit_outside_tests {
    ($($method:ident $node:ident)*) => {$(
        fn $method(&mut self, node: &syn::$node) {
            if !is_for_tests(node) {
                visit::$method(self, node);
            }
        }
    )*};
}

impl Visit<'_> for Reader<'_> {
    visit_outside_tests! {
        visit_impl_item ImplItem
        visit_trait_item TraitItem
        visit_stmt Stmt
        visit_field Field
        visit_field_value FieldValue
        visit_variant Variant
        visit_arm Arm
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let file = self.module().file.clone();
        self.at.push(item.ident.to_string());
        if let Some((_, items)) = &item.content {
            self.module().file = file;
            self.items(items);
        } else {
            let stem = self.at.join("/");
            self.file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        }
        self.at.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.use_tree(&item.tree, &[]);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        self.module().macros_defined.extend(item.ident.as_ref().map(ToString::to_string));
        visit::visit_item_macro(self, item);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Some(name) = call.path.segments.last() {
            self.module().macros_called.push(name.ident.to_string());
        }
        self.visit_path(&call.path);
        self.tokens(call.tokens.clone());
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let segments = path.segments.iter().map(|segment| segment.ident.to_string());
            self.module().paths.push(segments.collect());
        }
        visit::visit_path(self, path);
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Mod(item) => &item.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

/// Each name that `tree` brings in, with its path. A glob's name and last segment are `*`.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Path)> {
    let with = |segment: String| match segment.as_str() {
        "self" if !prefix.is_empty() => prefix.to_vec(),
        _ => [prefix, &[segment]].concat(),
    };
    match tree {
        UseTree::Path(step) => flatten(&step.tree, &with(step.ident.to_string())),
        UseTree::Group(group) => {
            group.items.iter().flat_map(|tree| flatten(tree, prefix)).collect()
        }
        UseTree::Glob(_) => vec![("*".into(), with("*".into()))],
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), with(leaf.ident.to_string()))],
        UseTree::Name(leaf) => {
            let path = with(leaf.ident.to_string());
            vec![(path[path.len() - 1].clone(), path)]
        }
    }
}

/// Whether `node` starts with a `cfg` that holds only in tests.
fn is_for_tests(node: &impl ToTokens) -> bool {
    let leading = |input: ParseStream<'_>| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    leading.parse2(node.to_token_stream()).expect("attributes parse again").iter().any(is_cfg_test)
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg") && needs_test(&attribute.meta)
}

fn needs_test(predicate: &Meta) -> bool {
    match predicate {
        Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|parts| parts.iter().any(needs_test)),
        other => other.path().is_ident("test"),
    }
}
