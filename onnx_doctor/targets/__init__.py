"""What each runtime takes."""
