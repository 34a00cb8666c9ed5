//! `#[transaction]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Error, Expr, ExprAssign, FnArg, ItemFn, Pat, ReturnType, parse_quote};

pub fn weave(store: Option<ExprAssign>, mut function: ItemFn) -> syn::Result<TokenStream> {
    let signature = &function.sig;
    let (ReturnType::Type(_, result), None) = (&signature.output, signature.asyncness) else {
        return Err(Error::new_spanned(signature, "a transaction is not `async`, and gives a `Result`"));
    };
    let first = signature.inputs.iter().find_map(|it| if let FnArg::Typed(it) = it { Some(&*it.pat) } else { None });
    let (name, store): (Expr, Expr) = match (store, first) {
        (Some(ExprAssign { left, right, .. }), _) => (*left, *right),
        (None, Some(Pat::Ident(syn::PatIdent { ident, .. }))) => (parse_quote!(#ident), parse_quote!(#ident)),
        _ => {
            let message =
                "the first parameter must be the store; or name it, as in `#[transaction(bank = self.store)]`";
            return Err(Error::new_spanned(signature, message));
        }
    };
    // Blame then names the function's own line as the start.
    let (body, transact) = (&function.block, quote_spanned!(signature.ident.span()=> transact));
    function.block = parse_quote!({ (#store).#transact(|#name| -> #result #body) });
    Ok(quote!(#function))
}
