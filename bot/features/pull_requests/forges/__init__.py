"""GitHub, GitLab and Gitea behind one interface. Nothing here knows of chats or sessions."""
