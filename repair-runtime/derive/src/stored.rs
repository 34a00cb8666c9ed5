//! `#[stored]`: makes a struct or an enum fit to lie in a store, beside its containers.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DataStruct, DeriveInput, Error, Fields, FieldsNamed};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "`stored` takes no generic type"));
    }
    match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) => record(input, fields),
        Data::Enum(variants) => enumeration(input, variants),
        _ => Err(Error::new_spanned(&input.ident, "`stored` needs a struct with named fields, or an enum")),
    }
}

fn record(input: &DeriveInput, fields: &FieldsNamed) -> syn::Result<TokenStream> {
    if let Some(repr) = input.attrs.iter().find(|it| it.path().is_ident("repr")) {
        return Err(Error::new_spanned(repr, "`stored` gives the struct `#[repr(C)]` itself"));
    }
    let (ident, name) = (&input.ident, input.ident.unraw().to_string());
    let idents = Vec::from_iter(fields.named.iter().filter_map(|field| field.ident.as_ref()));
    let names = Vec::from_iter(idents.iter().map(|ident| ident.unraw().to_string()));
    let types = Vec::from_iter(fields.named.iter().map(|field| &field.ty));
    let (runtime, collections) = (quote!(::repair_runtime), quote!(::repair_runtime::collections));
    let padded = format!(
        "`{name}` has padding: put its widest numbers first, and fill it up with a field such as `_unused: [u8; 3]`"
    );
    Ok(quote! {
        #[derive(#runtime::Layout, #runtime::zerocopy::FromBytes, #runtime::zerocopy::KnownLayout, #runtime::zerocopy::Immutable)]
        #[zerocopy(crate = "::repair_runtime::zerocopy")]
        #[repr(C)]
        #input

        const _: () = <#ident as #collections::Element>::NO_PADDING;

        // SAFETY: `NO_PADDING` adds up the fields.
        unsafe impl #collections::Element for #ident {
            const NO_PADDING: () = {
                #(let () = <#types as #collections::Element>::NO_PADDING;)*
                ::core::assert!(::core::mem::size_of::<Self>() == 0 #(+ ::core::mem::size_of::<#types>())*, #padded);
            };

            fn declare(spec: &mut #collections::Description) -> ::std::string::String {
                let fields = [#((#names, <#types as #collections::Element>::declare(spec))),*];
                spec.record(#name, &fields)
            }

            fn constrain(spec: &mut #collections::Description, place: &#collections::Place) {
                #(<#types as #collections::Element>::constrain(spec, &place.field(#names));)*
            }

            fn list_large(start: usize, found: &mut ::std::vec::Vec<::core::ops::Range<usize>>) {
                #(<#types as #collections::Element>::list_large(start + ::core::mem::offset_of!(Self, #idents), found);)*
            }
        }
    })
}

fn enumeration(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    if let Some(variant) = data.variants.iter().find(|it| !matches!(it.fields, Fields::Unit)) {
        return Err(Error::new_spanned(variant, "a stored enum has no fields: keep them beside it, in a struct"));
    }
    let variants = Vec::from_iter(data.variants.iter().map(|variant| &variant.ident));
    let Some(first) = variants.first().filter(|_| variants.len() <= 256) else {
        return Err(Error::new_spanned(&input.ident, "a stored enum has 1 to 256 variants"));
    };
    let (ident, name) = (&input.ident, input.ident.unraw().to_string());
    let names = variants.iter().map(|variant| variant.unraw().to_string());
    let numbers = Vec::from_iter((0..=u8::MAX).take(variants.len()));
    Ok(quote! {
        #input

        impl ::repair_runtime::collections::Variants for #ident {
            const NAME: &'static str = #name;
            const NAMES: &'static [&'static str] = &[#(#names),*];

            fn number(&self) -> u8 {
                match self { #(Self::#variants => #numbers,)* }
            }

            #[allow(unreachable_patterns)]
            fn from_number(number: u8) -> Self {
                match number { #(#numbers => Self::#variants,)* _ => Self::#first }
            }
        }
    })
}
