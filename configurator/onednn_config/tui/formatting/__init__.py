"""From editing state to Rich text. Nothing here is ever parsed as markup."""
