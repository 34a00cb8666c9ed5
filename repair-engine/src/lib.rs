//! Checks bytes against a spec and plans repairs.
