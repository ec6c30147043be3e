-- Answers with the server's time in milliseconds.
return require('clock').millis
