"""The panel's pages, one to a module. Each gathers what it shows, and passes its actions to the layers below."""
