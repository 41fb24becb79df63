"""Helpers that find the pages of a `LazyTabs` by tab title."""


def _find_tab_index(tabs, title):
    """Return the index of the tab that starts with `title`; a count or marker may follow the
    title.
    """
    (index,) = (
        tab_index for tab_index in range(tabs.count()) if tabs.tabText(tab_index).startswith(title)
    )
    return index


def open_tab(tabs, title):
    """Select the tab with `title` and return its page."""
    tabs.setCurrentIndex(_find_tab_index(tabs, title))
    return tabs.current_page


def get_built_page(tabs, title):
    """Return the already built page of the tab with `title`, without selecting the tab."""
    return tabs.widget(_find_tab_index(tabs, title)).layout().itemAt(0).widget()
