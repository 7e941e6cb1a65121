"""One module to a page: it gathers what the page shows, and hands its actions to the functions below."""
