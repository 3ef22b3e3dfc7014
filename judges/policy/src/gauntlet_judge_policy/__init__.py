"""The judge's policy rung: decides tool calls from their structure."""
