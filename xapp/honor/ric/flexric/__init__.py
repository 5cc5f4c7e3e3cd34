"""FlexRIC as an xApp meets it: E42 on one SCTP association, and no other service.

FlexRIC and the nodes built with its agent abort where others refuse a request. Most of this
package is about what must never be sent, and when; docs/flexric.md has the list.
"""
