//! `#[derive(Layout)]`, `#[stored]` and `#[transaction]`, which `repair-runtime` exports.

mod stored;
mod transaction;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataStruct, DeriveInput, Error, Field, Fields, Type, parse_macro_input, parse_quote};

/// Describes a `#[repr(C)]` struct, so that it can be compared with a spec. The last field may be a slice.
#[proc_macro_derive(Layout)]
pub fn derive_layout(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    layout(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct fit to lie in a store and in its containers, or an enum without fields fit for an `Enum`.
///
/// The struct gets `#[repr(C)]`, and may have no padding. Its fields are numbers, arrays, other such structs, and the
/// types of `collections`.
#[proc_macro_attribute]
pub fn stored(arguments: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    stored::expand(&parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

/// Runs a function's body as one transaction of a `Store`, with its checks.
///
/// The store is the first parameter, or is named as in `#[transaction(bank = self.store)]`. In the body, that name is
/// the `Transaction`. The function gives a `Result` whose error can be made from the runtime's.
#[proc_macro_attribute]
pub fn transaction(store: proc_macro::TokenStream, function: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let store = (!store.is_empty()).then(|| syn::parse(store)).transpose();
    let woven = store.and_then(|store| transaction::weave(store, syn::parse(function)?));
    woven.unwrap_or_else(Error::into_compile_error).into()
}

fn layout(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "`Layout` needs a struct with named fields"));
    };
    let hints = representation(&input);
    if !hints.iter().any(|hint| hint == "C") {
        return Err(Error::new_spanned(&input.ident, "`Layout` needs `#[repr(C)]`, or the fields may move"));
    }
    let (mut described, mut size, mut end) = (Vec::new(), quote!(::core::mem::size_of::<Self>()), quote!(0_usize));
    for Field { ident, ty, .. } in &fields.named {
        let offset = match ty {
            Type::Slice(_) if hints.iter().any(|hint| hint == "packed") => {
                return Err(Error::new_spanned(ty, "`Layout` cannot place a slice in a packed struct"));
            }
            // `offset_of!` takes no slice, but the rules of `repr(C)` say where it goes.
            Type::Slice(slice) => {
                let element = &slice.elem;
                size = quote!((#end).next_multiple_of(::core::mem::align_of::<#element>()));
                size.clone()
            }
            _ => quote!(::core::mem::offset_of!(Self, #ident)),
        };
        end = quote!(#offset + ::core::mem::size_of::<#ty>());
        let name = ident.as_ref().map(|ident| ident.unraw().to_string());
        described.push(quote!(::repair_runtime::Field {
            name: #name.into(),
            offset: #offset,
            shape: <#ty as ::repair_runtime::Layout>::shape(),
        }));
    }
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::repair_runtime::Layout));
    }
    let (ident, name) = (&input.ident, input.ident.unraw().to_string());
    let (parameters, arguments, conditions) = input.generics.split_for_impl();
    Ok(quote! {
        impl #parameters ::repair_runtime::Layout for #ident #arguments #conditions {
            const NAME: &'static str = #name;

            fn shape() -> ::repair_runtime::Shape {
                ::repair_runtime::Shape::Struct(::repair_runtime::Struct {
                    name: #name.into(),
                    size: #size,
                    fields: ::std::vec![#(#described),*],
                })
            }
        }
    })
}

/// The words of all `#[repr(…)]` attributes.
fn representation(input: &DeriveInput) -> Vec<String> {
    let lists = input.attrs.iter().filter(|it| it.path().is_ident("repr")).filter_map(|it| it.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).map(|token| token.to_string()).collect()
}
