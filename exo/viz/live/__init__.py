"""The live page, which shows a walker and its graphs in a browser while it is trained or played.

The simulation adds frames to a `feed.Feed`, and a `server.LiveServer` hands them to the page. In the browser, `page.js`
asks for new frames and plays them. `walker.js` draws the walker, `graphs.js` and `chart.js` draw the graphs, and
`controls.js` sends the changes that the user makes.
"""
