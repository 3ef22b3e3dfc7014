"""Git, working trees and processes. Nothing here knows about runs."""
